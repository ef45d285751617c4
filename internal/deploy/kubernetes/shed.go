package kubernetes

import (
	"cmp"
	"context"
	"fmt"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// keepClaims sees to it that putting a StatefulSet back deletes no volume claim by scaling it down.
// Claims from before the run always stay, and the run's own wait for a person's consent.
func (r *restorer) keepClaims(u *undo, live *manifest.Object) error {
	if !manifest.ShedsClaims(live) && !manifest.ShedsClaims(u.Before) && !manifest.ShedsClaims(u.good) {
		return nil
	}
	running, _ := manifest.Replicas(live)
	want := u.lastingReplicas(running)
	if want < running && !r.plan.Guard.AllowDataLoss {
		name := fmt.Sprintf("the storage of %s of %s", count(int(running-want), "pod"), r.Client.Name(live))
		r.done.Held = append(r.done.Held, heldObject{u.address(), name, "would be deleted by scaling it down, but it holds data"})
		want = running
	}
	for _, form := range where([]*manifest.Object{u.Before, u.good}, func(o *manifest.Object) bool { return o != nil }) {
		if err := manifest.SetReplicas(form, want); err != nil {
			return err
		}
	}
	return nil
}

// lastingReplicas returns the count that is left of a running one without the run's change.
func (u *undo) lastingReplicas(running int64) int64 {
	before, _ := manifest.Replicas(u.Before)
	if after, known := manifest.Replicas(u.After); u.Before == nil || known && (after == before || after != running) {
		return running
	}
	return before
}

// shedClaims scales a StatefulSet down, once a person has agreed to the loss of its newest claims.
func (r *restorer) shedClaims(ctx context.Context, u *undo) error {
	live, err := r.Client.Get(ctx, u.Object)
	if live == nil || !isSame(live, u.uid) {
		return err
	}
	running, _ := manifest.Replicas(live)
	want := u.lastingReplicas(running)
	if _, err := r.Client.Merge(ctx, live, map[string]any{"spec": map[string]any{"replicas": want}}); err != nil {
		return fmt.Errorf("cannot put back %w", err)
	}
	r.env.Logf("%s is scaled down to %s", r.Client.Name(live), count(int(want), "replica"))
	return nil
}

// lostClaims is the error for a StatefulSet whose claims the run deleted by scaling it down.
func (r *restorer) lostClaims(u *undo) error {
	after := cmp.Or(u.After, u.Object)
	before, _ := manifest.Replicas(u.Before)
	if left, stated := manifest.Replicas(after); stated && left < before && manifest.ShedsClaims(after) {
		return fmt.Errorf("%s deleted the volume claims of %s when this run scaled it down; their data cannot be brought back", r.Client.Name(after), count(int(before-left), "pod"))
	}
	return nil
}
