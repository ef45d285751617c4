package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/ledger"
)

// amendmentKind is that of the keys under which amendments are kept, apart from the releases' history.
const amendmentKind = "kubernetes amendment"

// amendment is what a step that is no part of a release did after one in its run. That is meant, and so no drift.
// It may hold Secrets, so it is a blob, whose digest is the Config of an idle revision that nothing undoes.
type amendment struct {
	// Patches are JSON merge patches, by address.
	Patches map[string]map[string]any `json:"patches,omitempty"`
	Deleted []string                  `json:"deleted,omitempty"`
	// Hidden are the secret values that went into them.
	Hidden []string `json:"hidden,omitempty"`

	made time.Time
}

// noteAmendment records the changes of some entries. One without an After has been deleted.
func (r *release) noteAmendment(ctx context.Context, entries ...*entry) error {
	if err := r.readHistory(ctx); err != nil || len(r.own()) == 0 {
		return err
	}
	a := amendment{Patches: map[string]map[string]any{}, Hidden: slices.Concat(r.env.Hidden, r.Hidden)}
	for _, e := range entries {
		switch {
		case e.Before == nil:
		case e.After == nil:
			a.Deleted = append(a.Deleted, manifest.Address(e.Before))
		case cluster.Differs(e.Before, e.After):
			patch := cluster.Change(e.Before, e.After)
			// A Deployment's controller counts its rollouts there.
			unstructured.RemoveNestedField(patch, "metadata", "annotations", "deployment.kubernetes.io/revision")
			a.Patches[manifest.Address(e.Before)] = patch
		}
	}
	if len(a.Patches)+len(a.Deleted) == 0 {
		return nil
	}
	content, err := json.Marshal(a)
	if err != nil {
		return err
	}
	digest, err := r.env.PutBlob(ctx, content)
	if err != nil {
		return err
	}
	note := r.env.NewRevision(r.Key(amendmentKind, r.env.Place), "amendment")
	note.Stage, note.Step, note.Idle = "", "", true
	if note.Config, err = json.Marshal(digest); err != nil {
		return err
	}
	return r.env.SaveRevision(ctx, note)
}

// amendmentsOf returns those of a run, oldest first.
func (r *release) amendmentsOf(ctx context.Context, run string) (all []amendment, err error) {
	revisions, err := r.env.RunRevisions(ctx, run)
	for _, note := range where(revisions, func(note ledger.Revision) bool { return note.Key == r.Key(amendmentKind, r.env.Place) }) {
		var digest string
		var content []byte
		a := amendment{made: note.Created}
		if err = json.Unmarshal(note.Config, &digest); err == nil {
			content, err = r.env.Blob(ctx, digest)
		}
		if err == nil {
			err = utiljson.Unmarshal(content, &a)
		}
		if err != nil {
			return nil, fmt.Errorf("reading what run %s changed after its release: %w", run, err)
		}
		all = append(all, a)
	}
	return all, err
}
