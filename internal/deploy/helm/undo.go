package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/chart"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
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
	if isNew {
		err = u.remove(ctx, h)
	} else {
		restored, err = u.restore(ctx, h)
	}
	if err != nil {
		return err
	}
	if err := u.sweep(ctx, restored); err != nil {
		return err
	}
	// The call that asked has done this.
	if restored != nil && u.approved == nil {
		if err := u.prove(ctx, restored, nil, u.keys); err != nil {
			return fmt.Errorf("rolled back, but: %w", err)
		}
	}
	if len(u.held) > 0 {
		return nil
	}
	if err := u.checkData(ctx); err != nil {
		return err
	}
	return u.markUndone(ctx)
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
			for _, ref := range a.Created {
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
		if _, err := u.guarded(ctx, h.latest(), nil, "uninstall", flags); err != nil {
			return err
		}
	}
	u.summary = fmt.Sprintf("uninstalled release %s, which this run had installed", u.Release)
	return nil
}

// restore returns the revision that puts the release back, having made it if need be.
func (u *undoer) restore(ctx context.Context, h history) (*revision, error) {
	last := u.own[len(u.own)-1]
	latest := h.latest()
	if latest.Info.Status == deployed && last.rolledBackTo(latest, h) {
		u.summary = u.backAt(latest)
		return latest, nil
	}
	target, err := u.target(h)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(u.hideValues(ctx, latest), u.hideValues(ctx, target), u.hideHooks(ctx, target)); err != nil {
		return nil, err
	}
	flags, err := u.flags("Rollback", u.keys.CommandFlags)
	if err != nil {
		return nil, err
	}
	last.Rollbacks = append(last.Rollbacks, rollback{Number: h.next(), Content: target.content()})
	if err := last.save(ctx, u.env); err != nil {
		return nil, err
	}
	u.env.Logf("Going back to revision %d", target.Number)
	if h, err = u.guarded(ctx, latest, target, "rollback", append(chart.Args{strconv.Itoa(target.Number)}, flags...)); err != nil {
		return nil, err
	}
	if latest = h.latest(); latest == nil || !last.rolledBackTo(latest, h) {
		return nil, fmt.Errorf("somebody else has changed release %s during its rollback; see %s", u.Release, u.hint("history"))
	}
	u.summary = u.backAt(latest)
	return latest, nil
}

// good returns the last good attempt before the run's, or nil.
func (u *undoer) good() *attempt {
	start := slices.IndexFunc(u.entries, func(entry ledger.Revision) bool { return entry.ID == u.own[0].entry.ID })
	entry, _ := ledger.LastGood(u.entries[:start], u.env.Run)
	return u.attempts.find(entry.ID)
}

// target is the last good revision, or a copy of it, as far as Helm still has one. Else it is the one that was live.
func (u *undoer) target(h history) (*revision, error) {
	if good := u.good(); good != nil {
		if v := h.newest(func(v *revision) bool { return v.Number < u.own[0].Number && v.content() == good.Content }); v != nil {
			return v, nil
		}
		u.env.Logf("Helm no longer has the revision of run %s, the last good one", good.entry.Run)
	}
	if v := h.find(u.own[0].Live); v != nil {
		return v, nil
	}
	return nil, fmt.Errorf("release %s cannot be put back: Helm has pruned the revisions from before this run; deploy the earlier version again, and raise --history-max", u.Release)
}

func (u *undoer) backAt(v *revision) string {
	place := "what was live before this run"
	if good := u.good(); good != nil && good.Content == v.content() {
		place = "the release of run " + good.entry.Run
	}
	return fmt.Sprintf("release %s is back at %s, as revision %d", u.Release, place, v.Number)
}

// guarded has Helm go from the latest revision to a target or, for nil, to nothing, without its deleting
// anything that holds data or that the run did not create.
func (u *undoer) guarded(ctx context.Context, latest, target *revision, command string, args chart.Args) (history, error) {
	current, err := u.members(ctx, latest.Manifest)
	if err != nil {
		return nil, err
	}
	var wanted, spared, lent members
	if target != nil {
		if wanted, err = u.members(ctx, target.Manifest); err != nil {
			return nil, err
		}
	}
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
		i := slices.IndexFunc(current, func(c *member) bool { return manifest.Address(c.Object) == manifest.Address(m.Object) })
		if m.live != nil && u.owns(m.live) && (i < 0 || spared.isIn(current[i].document)) {
			lent = append(lent, m)
		}
	}
	if err := u.setManifest(ctx, latest, edited(latest.Manifest, spared, lent)); err != nil {
		return nil, err
	}
	return u.change(ctx, "", command, args)
}
