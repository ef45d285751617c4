package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"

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
	// Hidden are the secret values that went into the objects. A later run masks them when it goes back here.
	Hidden []string `json:"hidden,omitempty"`
}

// entry is one object of a release.
type entry struct {
	// Object is the form that is applied.
	Object *manifest.Object `json:"object"`
	// Begun says that the object may have been sent to the cluster. From then on, Before is not read again.
	Begun bool `json:"begun,omitempty"`
	// Before is the live object as the release found it, or nil if there was none.
	Before *manifest.Object `json:"before,omitempty"`
	// After is the live object as the release left it, or nil if the cluster's answer was not recorded.
	After *manifest.Object `json:"after,omitempty"`
}

// revisionConfig is a ledger.Revision's Config.
type revisionConfig struct {
	Server string `json:"server"`
	Record string `json:"record"`
}

// changed reports whether the release changed the object, or may have.
func (e *entry) changed() bool {
	return e.Begun && (e.Before == nil || e.After == nil || cluster.Differs(e.Before, e.After))
}

func (r *record) changes() []ledger.Change {
	var changes []ledger.Change
	for _, e := range r.Entries {
		if !e.changed() {
			continue
		}
		change := ledger.Change{Address: manifest.Address(e.Object), Action: ledger.Update, HoldsData: manifest.HoldsData(e.Object)}
		if e.Before == nil {
			change.Action = ledger.Create
		}
		changes = append(changes, change)
	}
	return changes
}

// save stores the record under a revision.
func (r *record) save(ctx context.Context, env *step.Env, revision ledger.Revision, server string) error {
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	blob, err := env.PutBlob(ctx, content)
	if err != nil {
		return err
	}
	if revision.Config, err = json.Marshal(revisionConfig{server, blob}); err != nil {
		return err
	}
	revision.Changes = r.changes()
	revision.Idle = len(revision.Changes) == 0
	return env.SaveRevision(ctx, revision)
}

func configOf(revision ledger.Revision) (revisionConfig, error) {
	var config revisionConfig
	if err := json.Unmarshal(revision.Config, &config); err != nil {
		return config, fmt.Errorf("reading the release of run %s: %w", revision.Run, err)
	}
	return config, nil
}

// loadRecord reads a revision's record, and masks the secrets in it.
func loadRecord(ctx context.Context, env *step.Env, revision ledger.Revision) (*record, error) {
	config, err := configOf(revision)
	if err != nil {
		return nil, err
	}
	r := new(record)
	content, err := env.Blob(ctx, config.Record)
	if err == nil {
		err = json.Unmarshal(content, r)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the release of run %s: %w", revision.Run, err)
	}
	var objects []*manifest.Object
	for _, e := range r.Entries {
		objects = append(objects, e.Object, e.Before, e.After)
	}
	if err := service.HideSecrets(ctx, env, objects...); err != nil {
		return nil, err
	}
	return r, env.Hide(ctx, r.Hidden...)
}
