package helm

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/chart"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/compare"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/removal"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

// attemptLabel, on Helm's record of a revision, says which attempt made it. Helm copies it to later ones.
const attemptLabel = "berth-attempt"

// attempt is one run of `helm install` or `helm upgrade`. It is the Config of a ledger.Revision.
type attempt struct {
	// Number is that of the revision that it is to make.
	Number int `json:"number"`
	// Live is the UID of the revision that was running before, or "" if the release was not installed.
	Live string `json:"live,omitempty"`
	// Made is the UID of its revision, and Content that revision's. They are set once Helm has ended.
	Made    string `json:"made,omitempty"`
	Content string `json:"content,omitempty"`
	// Existing has, by address, whether each object of the chart was there before.
	Existing map[string]bool `json:"existing,omitempty"`
	// Created are the objects that were not, and that Helm then made.
	Created []reference `json:"created,omitempty"`
	// Dropped are objects with data that the release had, and that the chart no longer has or scales away.
	Dropped []reference `json:"dropped,omitempty"`
	// Grown has, by the address of a StatefulSet, the pods that get their first volume claims from the attempt.
	Grown map[string]span `json:"grown,omitempty"`
	// Autoscaled are the replica counts that Helm must not change.
	Autoscaled []keptCount `json:"autoscaled,omitempty"`
	// Templates are the revisions of the pod templates that the release's StatefulSets had before.
	Templates []string `json:"templates,omitempty"`
	// Uninstall is the UID of the latest revision while a rollback uninstalls the release.
	Uninstall string `json:"uninstall,omitempty"`
	// Rollbacks are those that were begun to undo the attempt.
	Rollbacks []rollback `json:"rollbacks,omitempty"`
	// SkipCleanup and Atomic are as its step and its flags say.
	SkipCleanup bool `json:"skipCleanup,omitempty"`
	Atomic      bool `json:"atomic,omitempty"`
	// Secrets is the blob of its secrets.
	Secrets string `json:"secrets,omitempty"`
	// Service, if it is empty, may have been any.
	Service string `json:"service,omitempty"`
	// Cluster tells the cluster from a later one at the same address.
	Cluster cluster.Identity `json:"cluster,omitzero"`
	// Driver is its HELM_DRIVER, and UninstallFlags are those of its step or chart. A teardown has neither at hand.
	Driver         string     `json:"driver,omitempty"`
	UninstallFlags chart.Args `json:"uninstallFlags,omitempty"`
	// Foreign says that it found a release which somebody else had installed.
	Foreign bool `json:"foreign,omitempty"`
	// MakesNamespace says that the release's namespace was not there, and Namespace is the one that Helm then made.
	MakesNamespace bool      `json:"makesNamespace,omitempty"`
	Namespace      reference `json:"namespace,omitzero"`
	// Sets are the StatefulSets among Created that make volume claims.
	Sets []removal.Set `json:"sets,omitempty"`

	entry ledger.Revision
}

// secrets is the part of an attempt that is stored only as a blob.
type secrets struct {
	// Hidden are the secret values that went into the revision. A later run masks them when it goes back there.
	Hidden []string `json:"hidden,omitempty"`
	// Adopted are the live objects of the chart that the release did not have, as they were before.
	Adopted []*manifest.Object `json:"adopted,omitempty"`
	// Released are the objects of its revision, once it has succeeded.
	Released []compare.Released `json:"released,omitempty"`
}

// rollback is one run of `helm rollback`.
type rollback struct {
	// Number is that of the revision that it is to make, and Content that of the one it copies.
	Number  int    `json:"number"`
	Content string `json:"content"`
	// Made is the UID of its revision, once Helm has ended.
	Made string `json:"made,omitempty"`
	// Templates are the revisions of the StatefulSets' pod templates that it goes back from.
	Templates []string `json:"templates,omitempty"`
	// Missing are the objects that it is to make again, with their UIDs once it has.
	Missing []reference `json:"missing,omitempty"`
}

// reference names one live object, and no namesake.
type reference struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
}

func referenceTo(live *manifest.Object) reference {
	return reference{live.GetAPIVersion(), live.GetKind(), live.GetNamespace(), live.GetName(), string(live.GetUID())}
}

func (ref reference) object() *manifest.Object {
	return manifest.Named(ref.APIVersion, ref.Kind, ref.Namespace, ref.Name)
}

func (a *attempt) label() string {
	sum := sha256.Sum256([]byte(a.entry.ID))
	return fmt.Sprintf("%x", sum[:12])
}

// revision finds the one that the attempt made.
func (a *attempt) revision(h history) *revision {
	if a.Made != "" {
		return h.find(a.Made)
	}
	i := slices.IndexFunc(h, func(v *revision) bool { return v.stored.GetLabels()[attemptLabel] == a.label() })
	// If Helm has pruned the one before, this one may have inherited the label.
	if i < 0 || h[i].Number != a.Number && (i == 0 || h[i-1].Number != h[i].Number-1) {
		return nil
	}
	return h[i]
}

// revision finds the one that the rollback made. Helm puts no label of the caller's on it.
func (b rollback) revision(h history) *revision {
	if b.Made != "" {
		return h.find(b.Made)
	}
	return h.newest(func(v *revision) bool {
		return v.Number == b.Number && v.content() == b.Content && strings.HasPrefix(v.Info.Description, "Rollback")
	})
}

// rolledBackTo reports whether one of the attempt's rollbacks made a revision.
func (a *attempt) rolledBackTo(v *revision, h history) bool {
	return slices.ContainsFunc(a.Rollbacks, func(b rollback) bool { return b.revision(h) == v })
}

// attempts are a key's, oldest first.
type attempts []*attempt

// maker returns the attempt that made a revision, or whose rollback did.
func (all attempts) maker(v *revision, h history) *attempt {
	for _, a := range all {
		if a.revision(h) == v || a.rolledBackTo(v, h) {
			return a
		}
	}
	return nil
}

// created returns the objects that an attempt created, or those that later rollbacks have made in their place.
func (all attempts) created(a *attempt) []reference {
	created := slices.Clone(a.Created)
	for _, later := range all[max(slices.Index(all, a), 0):] {
		for _, b := range later.Rollbacks {
			for _, remade := range b.Missing {
				isSame := func(ref reference) bool { return manifest.Address(ref.object()) == manifest.Address(remade.object()) }
				if i := slices.IndexFunc(created, isSame); i >= 0 && remade.UID != "" {
					created[i] = remade
				}
			}
		}
	}
	return created
}

// know reports whether a revision is of a release on which an attempt has worked since it was installed.
func (all attempts) know(v *revision, h history) bool {
	return all.maker(v, h) != nil || slices.ContainsFunc(all, func(a *attempt) bool { return a.label() == v.stored.GetLabels()[attemptLabel] })
}

func (all attempts) find(id string) *attempt {
	if i := slices.IndexFunc(all, func(a *attempt) bool { return a.entry.ID == id }); i >= 0 {
		return all[i]
	}
	return nil
}

func readAttempts(entries []ledger.Revision) (attempts, error) {
	var all attempts
	for _, entry := range entries {
		if entry.Destroy {
			continue
		}
		a := &attempt{entry: entry}
		if err := json.Unmarshal(entry.Config, a); err != nil {
			return nil, fmt.Errorf("reading the release of run %s: %w", entry.Run, err)
		}
		all = append(all, a)
	}
	return all, nil
}

func (a *attempt) save(ctx context.Context, env *step.Env) (err error) {
	if a.entry.Config, err = json.Marshal(a); err != nil {
		return err
	}
	return env.SaveRevision(ctx, a.entry)
}

// expectChange says in the ledger whether the attempt has changed the release, or may yet.
func (a *attempt) expectChange(changes bool) {
	a.entry.Idle, a.entry.Changes = !changes, nil
	if changes {
		action := ledger.Update
		if a.Live == "" {
			action = ledger.Create
		}
		a.entry.Changes = []ledger.Change{{Address: a.entry.Key.Name, Action: action}}
	}
}

func (a *attempt) putSecrets(ctx context.Context, env *step.Env, s secrets) error {
	content, err := json.Marshal(s)
	if err == nil {
		a.Secrets, err = env.PutBlob(ctx, content)
	}
	return err
}

// secrets reads the attempt's, and masks them.
func (a *attempt) secrets(ctx context.Context, env *step.Env) (s secrets, err error) {
	content, err := env.Blob(ctx, a.Secrets)
	if err == nil {
		err = json.Unmarshal(content, &s)
	}
	if err == nil {
		err = service.HideSecrets(ctx, env, s.Adopted...)
	}
	if err != nil {
		return s, fmt.Errorf("reading the release of run %s: %w", a.entry.Run, err)
	}
	return s, env.Hide(ctx, s.Hidden...)
}
