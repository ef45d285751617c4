package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// putBack returns the restored object, or nil if it failed or the run turns out not to have reached it.
func (r *restorer) putBack(ctx context.Context, u *undo) (*manifest.Object, error) {
	live, err := r.Client.Get(ctx, cmp.Or(u.Before, u.Object))
	switch {
	case err != nil:
		return nil, err
	case u.After == nil && u.Before == nil && live == nil, u.After == nil && live != nil && !cluster.WasApplied(live):
		return nil, nil
	case manifest.KindOf(u.Object) == manifest.Job && (live == nil || !isSame(live, u.uid)):
		return nil, nil
	case live == nil || live.GetDeletionTimestamp() != nil:
		return nil, fmt.Errorf("%s cannot be put back: it has been deleted since this run changed it", r.Client.Name(u.Object))
	case !isSame(live, u.uid):
		return nil, fmt.Errorf("%s cannot be put back: it has been replaced since this run changed it", r.Client.Name(u.Object))
	case r.isHandedOver(u, live):
		return nil, fmt.Errorf("%s cannot be put back: it now belongs to the release %q", r.Client.Name(live), manifest.Owner(live))
	}
	if err := r.keepClaims(u, live); err != nil {
		return nil, err
	}
	if u.Before != nil {
		after := u.After
		if after == nil || after.GetAPIVersion() != u.Before.GetAPIVersion() {
			after = live
		}
		live, err = r.Client.Revert(ctx, u.Before, after)
	}
	if err == nil && u.good != nil {
		// What was live may have been a failed release, or an edit by hand.
		live, err = r.applyGood(ctx, u.good.DeepCopy(), live)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot put back %w", err)
	}
	return live, nil
}

// applyGood applies a form of the last good release to a live object, whose replica count it leaves to an autoscaler that stays.
func (r *restorer) applyGood(ctx context.Context, form, live *manifest.Object) (*manifest.Object, error) {
	if running, _ := manifest.Replicas(live); running > 0 && manifest.HasReplicas(form) {
		scalers, err := listBeside(ctx, r.Client, []*manifest.Object{form}, scalerKind)
		if err != nil {
			return nil, err
		}
		staying := where(scalers, func(o *manifest.Object) bool {
			return !slices.ContainsFunc(r.undos, func(u *undo) bool { return u.deletes() && u.address() == manifest.Address(o) })
		})
		if isScaled(form, staying) {
			manifest.OmitReplicas(form)
		}
	}
	form.SetUID(live.GetUID())
	return r.Client.Update(ctx, form, live)
}

// bringBack makes a pruned object again. It returns nil if that failed, or if there is nothing to make.
func (r *restorer) bringBack(ctx context.Context, u *undo) (*manifest.Object, error) {
	name := r.Client.Name(u.Object)
	if manifest.KindOf(u.Object) == manifest.Job {
		r.env.Logf("%s was pruned, and is not made again, since it would run again", name)
		return nil, nil
	}
	form := cmp.Or(u.good, u.Object).DeepCopy()
	live, err := r.Client.Get(ctx, form)
	switch {
	case live == nil:
	case live.GetDeletionTimestamp() != nil:
		live, err = nil, r.Client.AwaitGone(ctx, live)
	case !isSame(live, u.uid) && (!cluster.WasApplied(live) || manifest.Owner(live) != manifest.Owner(form)):
		return nil, fmt.Errorf("%s cannot be put back: another has taken its name since this run pruned it", name)
	}
	if running, had := manifest.Replicas(u.Before); err == nil && had && manifest.HasReplicas(form) {
		err = manifest.SetReplicas(form, running)
	}
	if err == nil && u.Role == routed && u.Before != nil {
		err = manifest.Set(form, selectorOf(u.Before), "spec", "selector")
	}
	if err == nil {
		live, err = r.Client.Update(ctx, form, live)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot put back %w", err)
	}
	return live, nil
}

// mend gives the last good release's form to an object that an unfinished release before the run changed or pruned.
func (r *restorer) mend(ctx context.Context, u *undo) (*manifest.Object, error) {
	live, err := r.Client.Get(ctx, u.good)
	switch {
	case err != nil:
	case live == nil && manifest.HoldsData(u.good):
		return nil, fmt.Errorf("%s cannot be put back: it held data, and is gone", r.Client.Name(u.good))
	case live == nil:
		live, err = r.Client.Apply(ctx, u.good)
	case !cluster.WasApplied(live) || r.isHandedOver(u, live):
		return nil, nil
	default:
		if err = r.keepClaims(u, live); err == nil {
			live, err = r.applyGood(ctx, u.good.DeepCopy(), live)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot put back %w", err)
	}
	return live, nil
}

// isHandedOver reports whether an object has become another release's since the run left it.
func (r *restorer) isHandedOver(u *undo, live *manifest.Object) bool {
	owner := manifest.Owner(live)
	return owner != "" && owner != r.Release && (u.Before == nil || owner != manifest.Owner(u.Before))
}
