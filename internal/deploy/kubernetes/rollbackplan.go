package kubernetes

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/infra"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

// planRollback returns, for each release that the run changed, a restorer for each phase. It changes
// nothing, so a refusal of any of them leaves all as they are.
func planRollback(ctx context.Context, env *step.Env, done *report) ([][]*restorer, error) {
	revisions, err := env.RunRevisions(ctx, env.Run)
	if err != nil {
		return nil, err
	}
	if len(ledger.Undoable(revisions, env.Undoes)) == 0 {
		return nil, nil
	}
	t, err := infra.Connect(ctx, env)
	if err != nil {
		return nil, err
	}
	// An earlier stage's work counts only if it was on this very target.
	keys := ledger.Undoable(where(revisions, func(r ledger.Revision) bool {
		return r.Stage == env.Place.Stage || r.Key == t.Key(keyKind, env.Place)
	}), env.Undoes)
	releases := make([][]*restorer, len(keys))
	for i, key := range keys {
		h, err := lockHistory(ctx, env, key)
		if err != nil {
			return nil, err
		}
		for _, phase := range duePhases(h.ofService(env).standing().ofRun(env.Run), env.Undoes) {
			r := &restorer{Target: infra.Target{Client: t.Client, Release: key.Name}, env: env, done: done}
			if err := r.load(ctx, h, phase); err != nil {
				return nil, err
			}
			releases[i] = append(releases[i], r)
		}
	}
	return releases, nil
}

// duePhases goes back as far as the earliest phase in which one of some steps had a part.
func duePhases(own history, steps []string) []history {
	all := phases(own)
	for i, phase := range slices.Backward(all) {
		if slices.ContainsFunc(phase, func(r revision) bool { return slices.Contains(steps, r.Step) }) {
			return all[:i+1]
		}
	}
	return nil
}

func (r *restorer) load(ctx context.Context, h, phase history) (err error) {
	others := h.where(func(other revision) bool {
		return other.Run != r.env.Run || slices.ContainsFunc(phase, func(own revision) bool { return own.ID == other.ID })
	})
	if r.plan, err = ledger.PlanRollback(others.plain(), r.env.Run); err != nil || len(r.plan.Effects) == 0 {
		return err
	}
	for _, own := range phase {
		if own.Server != r.Client.Server {
			return fmt.Errorf("release %s went to the cluster at %s, but the kubeconfig now leads to %s; nothing was put back", r.Release, own.Server, r.Client.Server)
		}
	}
	records, err := phase.load(ctx, r.env)
	if err != nil {
		return err
	}
	r.undos = planUndo(records)
	if err := r.followRemade(ctx, h.ofService(r.env), phase[len(phase)-1]); err != nil {
		return err
	}
	err = r.findGood(ctx, h.ofService(r.env).standing(), phase, records)
	slices.SortStableFunc(r.undos, func(a, b *undo) int { return manifest.CompareTiers(a.Object, b.Object) })
	return err
}

// followRemade leads the undos to the objects that have taken the place of theirs, where a later
// revision pruned one or had to create it again, and has been undone.
func (r *restorer) followRemade(ctx context.Context, h history, last revision) error {
	later := h[slices.IndexFunc(h, func(other revision) bool { return other.ID == last.ID })+1:]
	records, err := later.where(func(other revision) bool { return other.Status == ledger.Undone }).load(ctx, r.env)
	if err != nil {
		return err
	}
	remade := map[string]bool{}
	for _, undone := range records {
		for _, e := range slices.Concat(undone.deleted(), where(undone.changed(), func(e *entry) bool { return e.Before == nil })) {
			remade[e.address()] = true
		}
	}
	return each(where(r.undos, func(u *undo) bool { return remade[u.address()] && !u.pruned }), func(u *undo) error {
		live, err := r.Client.Get(ctx, u.Object)
		if live == nil || !isMarkedFor(live, r.Release) {
			return err
		}
		u.uid = live.GetUID()
		for _, reading := range where([]*manifest.Object{u.Before, u.After}, func(o *manifest.Object) bool { return o != nil }) {
			reading.SetUID(u.uid)
		}
		return nil
	})
}

// findGood leads the undos to the last good release, if the phase is where the run left that. Any
// other phase goes back to what it found.
func (r *restorer) findGood(ctx context.Context, h, phase history, records []*record) error {
	own := h.ofRun(r.env.Run).deployments()
	_, since := h.deployments().where(func(other revision) bool { return other.Run != r.env.Run }).cutAtGood()
	if len(own) == 0 || own[0].ID != phase[0].ID || len(since) == 0 || !since[0].isGoodRelease() {
		return nil
	}
	// A canary or a colour leaves the serving pods alone, and those may be of an unfinished release.
	if len(since) > 1 && phase[len(phase)-1].Operation != opRolling {
		return nil
	}
	earlier, err := since.load(ctx, r.env)
	if err != nil {
		return err
	}
	if survives, err := r.survives(ctx, earlier[0], records); !survives {
		return err
	}
	r.goodRun, r.undos = since[0].Run, leadToGood(r.undos, earlier[0], earlier[1:])
	return nil
}

// survives reports whether any of a release's objects was there when the run's records began. If
// none was, that release was torn down, as by deleting its namespace, and is not one to return to.
func (r *restorer) survives(ctx context.Context, release *record, records []*record) (bool, error) {
	existed := map[string]bool{}
	for _, own := range slices.Backward(records) {
		for _, e := range where(slices.Concat(own.Entries, own.Obsolete), func(e *entry) bool { return e.Begun }) {
			existed[e.address()] = e.Before != nil
		}
	}
	for _, e := range release.Entries {
		found, touched := existed[e.address()]
		if !touched {
			live, err := r.Client.Get(ctx, e.Object)
			if err != nil {
				return false, err
			}
			found = live != nil && cluster.WasApplied(live)
		}
		if found {
			return true, nil
		}
	}
	return false, nil
}
