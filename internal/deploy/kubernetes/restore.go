package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/infra"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/rollout"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

// restorer puts back what a run did to one release. All that it does bears repeating.
type restorer struct {
	infra.Target
	env  *step.Env
	done *report

	plan    ledger.Rollback
	undos   []*undo
	goodRun string
}

// restore returns objects to their earlier forms, deletes the new ones that need no consent, and
// waits for the workloads. One object's failure does not stop the others.
func (r *restorer) restore(ctx context.Context) error {
	var errs []error
	var workloads []*manifest.Object
	var toGood, toLive []string
	for _, u := range r.undos {
		if u.deletes() {
			continue
		}
		putBack, lost := r.putBack, r.lostClaims(u)
		if u.pruned {
			putBack = r.bringBack
		}
		restored, err := putBack(ctx, u)
		if errs = append(errs, err); restored == nil {
			continue
		}
		name := r.Client.Name(restored)
		r.env.Logf("%s restored", name)
		errs = append(errs, lost)
		if u.good != nil {
			toGood = append(toGood, name)
		} else {
			toLive = append(toLive, name)
		}
		// A colour that the run deployed to has no traffic, and may not have worked before either.
		if manifest.IsManaged(restored) && (u.Role != colored || u.Patch != nil) {
			workloads = append(workloads, restored)
		}
	}
	// New configuration goes last, since the failed release's pods may need it for as long as they serve.
	isConfiguration := func(u *undo) bool { return manifest.IsConfiguration(u.Object) }
	errs = append(errs, r.deleteNew(ctx, where(r.undos, func(u *undo) bool { return !isConfiguration(u) })))
	if err := rollout.Wait(ctx, r.Client, workloads, rollout.Options{Logf: r.env.Logf, Release: r.Release, Undoing: true}); err != nil {
		return errors.Join(combine(errs), fmt.Errorf("restored, but not steady: %w", err))
	}
	errs = append(errs, r.deleteNew(ctx, where(r.undos, isConfiguration)))
	if len(toGood) > 0 {
		r.done.Restored = append(r.done.Restored, listAre(toGood)+" back at the release of run "+r.goodRun)
	}
	if len(toLive) > 0 {
		r.done.Restored = append(r.done.Restored, listAre(toLive)+" back at what was live before this run")
	}
	return combine(errs)
}

// putBack returns the restored object, or nil if it failed or the run turns out not to have reached it.
func (r *restorer) putBack(ctx context.Context, u *undo) (*manifest.Object, error) {
	live, err := r.Client.Get(ctx, cmp.Or(u.Before, u.Object))
	switch {
	case err != nil:
		return nil, err
	case u.After == nil && u.Before == nil && live == nil, u.After == nil && live != nil && !cluster.WasApplied(live):
		return nil, nil
	case live == nil || live.GetDeletionTimestamp() != nil:
		return nil, fmt.Errorf("%s cannot be put back: it has been deleted since this run changed it", r.Client.Name(u.Object))
	case !isSame(live, u.uid):
		return nil, fmt.Errorf("%s cannot be put back: it has been replaced since this run changed it", r.Client.Name(u.Object))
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
	if err == nil {
		live, err = r.Client.Update(ctx, form, live)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot put back %w", err)
	}
	return live, nil
}

// deleteNew deletes those of some objects that the run created, unless that needs a person's consent.
func (r *restorer) deleteNew(ctx context.Context, undos []*undo) error {
	var errs []error
	for _, u := range slices.Backward(undos) {
		if u.deletes() {
			errs = append(errs, r.delete(ctx, u, false))
		}
	}
	return combine(errs)
}

// deleteHeld deletes what a person has agreed to.
func (r *restorer) deleteHeld(ctx context.Context) error {
	var errs []error
	for _, u := range slices.Backward(r.undos) {
		asked := slices.ContainsFunc(r.done.Held, func(held heldObject) bool { return held.Address == manifest.Address(u.Object) })
		switch {
		case !asked:
		case u.deletes():
			errs = append(errs, r.delete(ctx, u, true))
		default:
			errs = append(errs, r.shedClaims(ctx, u))
		}
	}
	return combine(errs)
}

// delete removes an object that the run created, or holds it back for a person's consent.
func (r *restorer) delete(ctx context.Context, u *undo, approved bool) error {
	name, address := r.Client.Name(u.Object), manifest.Address(u.Object)
	live, err := r.Client.Get(ctx, u.Object)
	switch {
	case err != nil:
		return fmt.Errorf("cannot delete %w", err)
	case live == nil && (u.uid == "" || u.pruned):
		return nil
	case live != nil && !isSame(live, u.uid):
		r.env.Logf("%s is left alone: it is not the one that this run created", name)
		return nil
	case live != nil && live.GetDeletionTimestamp() == nil:
		concerns := r.plan.Review([]ledger.Change{{Address: address, Action: ledger.Delete, HoldsData: manifest.HoldsData(live)}})
		if len(concerns) > 0 && !approved {
			r.done.Held = append(r.done.Held, heldObject{address, name, concerns[0].Reason})
			return nil
		}
		if err := r.Client.Delete(ctx, live); err != nil {
			return fmt.Errorf("cannot delete %w", err)
		}
	}
	r.env.Logf("%s deleted", name)
	r.done.Deleted = append(r.done.Deleted, name)
	return nil
}
