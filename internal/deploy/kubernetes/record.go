package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

// record is all that one revision knows of its objects. It holds Secrets, so it is stored only as
// a blob, which is encrypted.
type record struct {
	// Entries are in the order of applying.
	Entries []*entry `json:"entries"`
	// Obsolete are objects of earlier releases, to be deleted once the entries are in place.
	Obsolete []*entry `json:"obsolete,omitempty"`
	// Routing is set by a blue-green deployment.
	Routing *routing `json:"routing,omitempty"`
	// Digest is of the manifests as they were rendered.
	Digest string `json:"digest,omitempty"`
	// Hidden are the secret values that went into the objects. A later run masks them when it goes back here.
	Hidden []string `json:"hidden,omitempty"`
}

// entry is one object of a release.
type entry struct {
	// Object is the form that is applied. An obsolete object is made again from it.
	Object *manifest.Object `json:"object"`
	// Patch, if there is one, is merged into the live object, and Object only names that.
	Patch map[string]any `json:"patch,omitempty"`
	Role  role           `json:"role,omitempty"`
	// Begun says that the change may have been sent to the cluster. From then on, Before is not read again.
	Begun bool `json:"begun,omitempty"`
	// Before is the live object as the release found it, or nil if there was none.
	Before *manifest.Object `json:"before,omitempty"`
	// After is the live object as the release left it, or nil if the cluster's answer was not recorded.
	After *manifest.Object `json:"after,omitempty"`

	// UID is that of an obsolete object when a release last saw it.
	UID types.UID `json:"uid,omitempty"`
	// Spared leaves an obsolete object to a later release.
	Spared bool `json:"spared,omitempty"`

	// surveyed says that this very call has read Before.
	surveyed bool
}

// role is what a strategy made of an object. Most objects have none.
type role string

const (
	// numbered is a ConfigMap or Secret that has the release's number in its name.
	numbered role = "numbered"
	// canary lasts only until K8sCanaryDelete, and is no part of any rollback.
	canary role = "canary"
	// colored belongs to one colour of a blue-green release.
	colored role = "colored"
	// routed is a Service whose selector a swap changes.
	routed role = "routed"
)

// isStable reports whether the entry's form stays right for as long as its release is the last good one.
func (e *entry) isStable() bool { return e.Role == "" || e.Role == numbered }

// changed reports whether the release changed the object, or may have.
func (e *entry) changed() bool {
	return e.Begun && (e.Before == nil || e.After == nil || cluster.Differs(e.Before, e.After))
}

// uid is that of the object which the entry changed. It is empty if the call did not live to learn it.
func (e *entry) uid() types.UID {
	switch {
	case e.After != nil:
		return e.After.GetUID()
	case e.Before != nil:
		return e.Before.GetUID()
	}
	return e.UID
}

func (e *entry) address() string { return manifest.Address(e.Object) }

func (r *record) has(address string) bool {
	return slices.ContainsFunc(r.Entries, func(e *entry) bool { return e.address() == address })
}

// changed returns the entries that a rollback would have to put back.
func (r *record) changed() []*entry {
	return where(r.Entries, func(e *entry) bool { return e.changed() && e.Role != canary })
}

// deleted returns the obsolete objects that the release deleted, or may have.
func (r *record) deleted() []*entry {
	return where(r.Obsolete, func(e *entry) bool { return e.Begun })
}

func (r *record) changes() []ledger.Change {
	var changes []ledger.Change
	add := func(e *entry, action ledger.Action) {
		changes = append(changes, ledger.Change{Address: e.address(), Action: action, HoldsData: manifest.HoldsData(e.Object)})
	}
	for _, e := range r.changed() {
		if e.Before == nil {
			add(e, ledger.Create)
		} else {
			add(e, ledger.Update)
		}
	}
	for _, e := range r.deleted() {
		add(e, ledger.Delete)
	}
	return changes
}

// save stores the record under a revision.
func (r *record) save(ctx context.Context, env *step.Env, under revision) error {
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if under.Record, err = env.PutBlob(ctx, content); err != nil {
		return err
	}
	if under.Config, err = json.Marshal(under.revisionConfig); err != nil {
		return err
	}
	under.Changes = r.changes()
	under.Idle = len(under.Changes) == 0
	return env.SaveRevision(ctx, under.Revision)
}

// load reads a revision's record, and masks the secrets in it.
func (of revision) load(ctx context.Context, env *step.Env) (*record, error) {
	r := new(record)
	content, err := env.Blob(ctx, of.Record)
	if err == nil {
		err = json.Unmarshal(content, r)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the release of run %s: %w", of.Run, err)
	}
	var objects []*manifest.Object
	for _, e := range slices.Concat(r.Entries, r.Obsolete) {
		objects = append(objects, e.Object, e.Before, e.After)
	}
	if err := service.HideSecrets(ctx, env, objects...); err != nil {
		return nil, err
	}
	return r, env.Hide(ctx, r.Hidden...)
}

func (h history) load(ctx context.Context, env *step.Env) ([]*record, error) {
	records := make([]*record, len(h))
	for i, r := range h {
		var err error
		if records[i], err = r.load(ctx, env); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func objectsOf(entries []*entry) []*manifest.Object {
	objects := make([]*manifest.Object, len(entries))
	for i, e := range entries {
		objects[i] = e.Object
	}
	return objects
}
