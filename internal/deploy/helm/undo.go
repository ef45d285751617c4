package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/rollout"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

// undoer puts back what a run did to a release. All that it does bears repeating.
type undoer struct {
	*release
	keys releaseKeys
	// approved is what a person has agreed to delete, and held what still needs that.
	approved, held []heldObject
	summary        string

	plan ledger.Rollback
	// own are the run's attempts that made a revision, and created is what those created, by UID.
	own     attempts
	created map[string]bool
	// oversized says that a StatefulSet keeps pods until a person agrees, and shrunk that this call has taken some away.
	oversized, shrunk bool
}

func (u *undoer) undo(ctx context.Context) error {
	h, err := u.load(ctx)
	if err != nil {
		return err
	}
	if len(u.own) == 0 {
		u.summary = step.NothingToUndo
		return u.markUndone(ctx)
	}
	isNew := u.own[0].Live == ""
	if isNew && u.own[0].SkipCleanup {
		u.summary = fmt.Sprintf("release %s stays installed, as skipCleanup asks", u.Release)
		return nil
	}
	if err := u.checkUntouched(h); err != nil {
		return err
	}
	var restored *revision
	var incomplete error
	if isNew {
		incomplete = u.remove(ctx, h)
	} else {
		restored, incomplete = u.restore(ctx, h)
	}
	if incomplete != nil && restored == nil {
		return incomplete
	}
	err = errors.Join(incomplete, u.sweep(ctx, restored))
	// The call that asked has waited already.
	if restored != nil && (u.approved == nil || u.shrunk) {
		err = errors.Join(err, u.confirm(ctx, restored))
	}
	if err == nil && len(u.held) > 0 {
		return nil
	}
	if ctx.Err() == nil {
		err = errors.Join(err, u.checkData(ctx))
	}
	if err != nil {
		return err
	}
	return u.markUndone(ctx)
}

// confirm proves the restored revision. Pods that a person is yet to give up may be the very ones that
// cannot start, so they must not keep the question from being asked.
func (u *undoer) confirm(ctx context.Context, restored *revision) error {
	waiting := ctx
	if u.oversized && !u.env.Deadline.IsZero() {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, time.Until(u.env.Deadline)/2)
		defer cancel()
	}
	switch err := u.prove(waiting, restored, u.keys, u.goingBack(restored)); {
	case err == nil:
	case u.oversized && ctx.Err() == nil:
		u.env.Logf("Warning: not steady yet: %v", err)
	default:
		return fmt.Errorf("rolled back, but: %w", err)
	}
	return nil
}

// goingBack is how to wait for the workloads of a target. A chart's pods have no label of the release,
// so those of the failed revisions are told by their templates.
func (u *undoer) goingBack(target *revision) rollout.Options {
	options := rollout.Options{Undoing: true}
	for i, a := range u.own {
		if i > 0 || u.passesOver(target) {
			options.Failed = append(options.Failed, a.Templates...)
		}
		for _, b := range a.Rollbacks {
			options.Failed = append(options.Failed, b.Templates...)
		}
	}
	return options
}

// passesOver reports whether what ran before this run was an earlier run's, and is not the target.
func (u *undoer) passesOver(target *revision) bool {
	return slices.ContainsFunc(u.attempts, func(a *attempt) bool { return a.Made == u.own[0].Live && a.Content != target.content() })
}

func (u *undoer) load(ctx context.Context) (history, error) {
	h, err := u.settle(ctx)
	if err == nil {
		err = u.readLedger(ctx)
	}
	if err == nil {
		u.plan, err = ledger.PlanRollback(u.entries, u.env.Run)
	}
	u.created = map[string]bool{}
	for _, entry := range u.plan.Undo {
		if a := u.attempts.find(entry.ID); a.Made != "" {
			u.own = append(u.own, a)
			for _, ref := range u.attempts.created(a) {
				u.created[ref.UID] = true
			}
		}
	}
	return h, err
}

// markUndone reads the ledger again, so as to keep what the rollback has noted there.
func (u *undoer) markUndone(ctx context.Context) error {
	if err := u.readLedger(ctx); err != nil {
		return err
	}
	return ledger.MarkUndone(ctx, u.env, ledger.Standing(u.entries, u.env.Run))
}

// checkUntouched refuses if, since the run began on the release, it has a revision that is neither
// the run's nor that of a run which has been undone.
func (u *undoer) checkUntouched(h history) error {
	first, latest := u.own[0], h.latest()
	if first.Live != "" && (h.live() == nil || latest.Info.Status == uninstalling) {
		return fmt.Errorf("release %s cannot be put back: it has been uninstalled since this run changed it", u.Release)
	}
	foreign := h.newest(func(v *revision) bool {
		a := u.attempts.maker(v, h)
		isOurs := a != nil && (a.entry.Run == u.env.Run || a.entry.Status == ledger.Undone)
		return !isOurs && (v.Number >= first.Number || v == latest)
	})
	if foreign != nil {
		return fmt.Errorf("somebody else has made revision %d of release %s since this run changed it, so nothing was put back; see %s", foreign.Number, u.Release, u.hint("history"))
	}
	return nil
}

// remove uninstalls a release that the run installed.
func (u *undoer) remove(ctx context.Context, h history) error {
	if h.live() != nil {
		flags, err := u.flags("Uninstall", u.keys.CommandFlags)
		if err != nil {
			return err
		}
		if h[0].Number < u.own[0].Number {
			// Those revisions are from an earlier life of the release, and somebody chose to keep them.
			flags = append(flags, "--keep-history")
		}
		last, latest := u.own[len(u.own)-1], h.latest()
		last.Uninstall = latest.uid()
		if err := last.save(ctx, u.env); err != nil {
			return err
		}
		current, err := u.members(ctx, latest.Manifest)
		if err == nil {
			err = u.guard(ctx, latest, current, nil)
		}
		if err == nil {
			_, err = u.change(ctx, u.escort(latest), "", "uninstall", flags)
		}
		if err != nil {
			return err
		}
	}
	u.summary = fmt.Sprintf("uninstalled release %s, which this run had installed", u.Release)
	return nil
}

// guard keeps Helm, on its way from the latest revision to other members or to none, from deleting
// anything that holds data or that the run did not create.
func (u *undoer) guard(ctx context.Context, latest *revision, current, wanted members) error {
	var spared, lent members
	for _, m := range current {
		switch {
		case wanted.has(m.Object):
		case !m.served:
			// Helm would stop at a kind that the cluster lacks.
			spared = append(spared, m)
		case m.live == nil:
		case !u.created[string(m.live.GetUID())]:
			u.env.Logf("%s is left in place: this run did not create it", u.Client.Name(m.Object))
			spared = append(spared, m)
		case manifest.HoldsData(m.live):
			spared = append(spared, m)
		}
	}
	// Helm 3 fails on a live object that only the target has, as when an upgrade stopped before it could delete one.
	for _, m := range wanted {
		if c := current.find(m.Object); m.live != nil && u.owns(m.live) && (c == nil || spared.isIn(c.document)) {
			lent = append(lent, m)
		}
	}
	return u.setManifest(ctx, latest, edited(latest.Manifest, spared, lent))
}
