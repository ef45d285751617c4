package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
	var progress restoration
	old := where(r.undos, func(u *undo) bool { return !u.deletes() })
	r.putAllBack(ctx, &progress, where(old, func(u *undo) bool { return !directsTraffic(u) }))
	// What took a pruned workload's place keeps the traffic until that serves again.
	if err := r.wait(ctx, progress.revived); err != nil {
		return errors.Join(combine(progress.errs), fmt.Errorf("made again, but not steady, so what replaced it keeps the traffic: %w", err))
	}
	r.putAllBack(ctx, &progress, where(old, directsTraffic))

	// New configuration goes last, since the failed release's pods may need it for as long as they serve.
	isConfiguration := func(u *undo) bool { return manifest.IsConfiguration(u.Object) }
	errs := progress.errs
	errs = append(errs, r.deleteNew(ctx, where(r.undos, func(u *undo) bool { return !isConfiguration(u) })))
	if err := r.wait(ctx, progress.workloads); err != nil {
		return errors.Join(combine(errs), fmt.Errorf("restored, but not steady: %w", err))
	}
	errs = append(errs, r.deleteNew(ctx, where(r.undos, isConfiguration)))
	if len(progress.toGood) > 0 {
		r.done.Restored = append(r.done.Restored, listAre(progress.toGood)+" back at the release of run "+r.goodRun)
	}
	if len(progress.toLive) > 0 {
		r.done.Restored = append(r.done.Restored, listAre(progress.toLive)+" back at what was live before this run")
	}
	if len(progress.emptied) > 0 {
		r.done.Restored = append(r.done.Restored, listAre(progress.emptied)+" without the old data, having been deleted before this run made it again")
	}
	return combine(errs)
}

// restoration is how far restore has come.
type restoration struct {
	errs []error
	// revived are the pruned workloads that were made again, and workloads the others to wait for.
	revived, workloads      []*manifest.Object
	toGood, toLive, emptied []string
}

func (r *restorer) putAllBack(ctx context.Context, progress *restoration, undos []*undo) {
	for _, u := range undos {
		putBack, lost := r.putBack, r.lostClaims(u)
		if u.pruned {
			putBack = r.bringBack
		} else if u.inherited {
			putBack = r.mend
		}
		restored, err := putBack(ctx, u)
		if progress.errs = append(progress.errs, err); restored == nil {
			continue
		}
		progress.errs = append(progress.errs, lost)
		name := r.Client.Name(restored)
		switch {
		case u.Before == nil && !u.inherited && manifest.HoldsData(restored):
			progress.emptied = append(progress.emptied, name)
		case u.good != nil:
			progress.toGood = append(progress.toGood, name)
		default:
			progress.toLive = append(progress.toLive, name)
		}
		r.env.Logf("%s restored", name)
		switch {
		case !manifest.IsManaged(restored):
		case u.pruned:
			progress.revived = append(progress.revived, restored)
		// A colour that the run deployed to has no traffic, and may not have worked before either.
		case u.Role != colored || u.Patch != nil:
			progress.workloads = append(progress.workloads, restored)
		}
	}
}

// directsTraffic reports whether changing the object moves requests from some pods to others.
func directsTraffic(u *undo) bool {
	return !u.pruned && slices.Contains([]string{"Service", "Ingress", "HTTPRoute", "GRPCRoute", "VirtualService"}, u.Object.GetKind())
}

func (r *restorer) wait(ctx context.Context, workloads []*manifest.Object) error {
	return rollout.Wait(ctx, r.Client, workloads, rollout.Options{Logf: r.env.Logf, Release: r.Release, Undoing: true})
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
	case live != nil && r.isHandedOver(u, live):
		r.env.Logf("%s is left alone: it now belongs to the release %q", name, manifest.Owner(live))
		return nil
	case live != nil && live.GetDeletionTimestamp() == nil:
		if user, err := r.otherUser(ctx, live); user != nil || err != nil {
			if user != nil {
				r.env.Logf("%s is left alone: %s uses it", name, r.Client.Name(user))
			}
			return err
		}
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

// otherUser returns a workload, if there is one, that names a shared ConfigMap or Secret and is not this release's.
func (r *restorer) otherUser(ctx context.Context, shared *manifest.Object) (*manifest.Object, error) {
	if !manifest.IsShared(shared) || !manifest.IsConfiguration(shared) {
		return nil, nil
	}
	live, err := listBeside(ctx, r.Client, []*manifest.Object{shared}, workloadKinds...)
	for _, o := range live {
		isUndone := slices.ContainsFunc(r.undos, func(u *undo) bool { return u.address() == manifest.Address(o) })
		if !isUndone && slices.ContainsFunc(manifest.References([]*manifest.Object{o}), func(to manifest.Reference) bool { return to.IsTo(shared) }) {
			return o, nil
		}
	}
	return nil, err
}
