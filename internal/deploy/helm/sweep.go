package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// sweep deals with the objects that the run touched and that the restored revision, which may be nil,
// does not have: what it created is deleted or held for consent, and what it took over is as it was.
func (u *undoer) sweep(ctx context.Context, restored *revision) (err error) {
	var kept members
	if restored != nil {
		if kept, err = u.members(ctx, restored.Manifest); err != nil {
			return err
		}
	}
	var errs []error
	for _, a := range slices.Backward(u.own) {
		for _, ref := range slices.Backward(u.attempts.created(a)) {
			if !kept.has(ref.object()) {
				errs = append(errs, u.delete(ctx, ref))
			}
		}
		s, err := a.secrets(ctx, u.env)
		errs = append(errs, err)
		for _, before := range s.Adopted {
			if !kept.has(before) && !u.created[string(before.GetUID())] {
				errs = append(errs, u.giveBack(ctx, before))
			}
		}
	}
	return errors.Join(append(errs, u.shed(ctx, kept))...)
}

// find returns the live form of an object, or nil if it is gone, going or replaced.
func (r *release) find(ctx context.Context, ref reference) (*manifest.Object, error) {
	live, err := r.Client.Get(ctx, ref.object())
	if live == nil || string(live.GetUID()) != ref.UID || live.GetDeletionTimestamp() != nil {
		return nil, err
	}
	return live, nil
}

func (u *undoer) delete(ctx context.Context, ref reference) error {
	live, err := u.find(ctx, ref)
	if live == nil {
		return err
	}
	object := heldObject{ref.UID, u.Client.Name(live)}
	switch {
	case isKept(live):
		u.env.Logf("%s is left in place, as its helm.sh/resource-policy asks", object.Name)
	case !u.owns(live):
		u.env.Logf("%s is left in place: it is no longer the release's", object.Name)
	case manifest.HoldsData(live) && u.grown(live).From > 0:
		return fmt.Errorf("%s is left in place: deleting it would delete volume claims from before this run", object.Name)
	case manifest.HoldsData(live) && !u.plan.Guard.AllowDataLoss && !slices.Contains(u.approved, object):
		u.held = append(u.held, object)
	default:
		if err := u.Client.Delete(ctx, live); err != nil {
			return fmt.Errorf("cannot delete %w", err)
		}
		u.env.Logf("%s deleted", object.Name)
	}
	return nil
}

// giveBack undoes the changes to an object that the release took over.
func (u *undoer) giveBack(ctx context.Context, before *manifest.Object) error {
	live, err := u.find(ctx, referenceTo(before))
	switch {
	case err != nil:
		return err
	case live == nil:
		return fmt.Errorf("%s cannot be put back: it has been deleted or replaced since this run took it over", u.Client.Name(before))
	case !u.owns(live) || !cluster.Differs(before, live):
		return nil
	}
	if _, err := u.Client.Revert(ctx, before, live); err != nil {
		return fmt.Errorf("cannot put back %w", err)
	}
	u.env.Logf("%s restored", u.Client.Name(before))
	return nil
}

// checkData fails the rollback if the run's upgrade deleted data, for which Helm has only made an empty namesake.
func (u *undoer) checkData(ctx context.Context) error {
	var errs []error
	for _, a := range u.own {
		for _, ref := range a.Dropped {
			live, err := u.find(ctx, ref)
			if err == nil && (live == nil || goesWithPod(live)) && !u.created[ref.UID] {
				err = fmt.Errorf("%s held data and was deleted by this run; the data cannot be brought back", u.Client.Name(ref.object()))
			}
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
