package terraform

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/provision/terraform/terragrunt"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/step"
)

// fromPlan applies the plan that an earlier step of the run saved.
func (a application) fromPlan(ctx context.Context) (result unitResult, err error) {
	recorded, err := step.Once(a.env, "inherited", func() ([]ledger.Plan, error) { return a.findPlans(ctx) })
	if err == nil {
		result, err = a.applyRecorded(ctx, recorded[0])
	}
	if len(recorded) > 0 {
		result.Consumed = recorded[0].Step
	}
	return result, err
}

// applyRecorded spends a plan of the ledger.
func (a application) applyRecorded(ctx context.Context, recorded ledger.Plan) (unitResult, error) {
	var saved savedPlan
	if err := json.Unmarshal(recorded.Body, &saved); err != nil {
		return unitResult{}, err
	}
	saved.Config.Flags = append(saved.Config.Flags, flagReferences(a.spec.Configuration.CommandFlags)...)
	r := review{guard: recorded.Guard.With(a.spec.guard()), policies: saved.Policies}
	plans, err := a.env.Plans(ctx, a.env.Run)
	if err != nil {
		return unitResult{}, err
	}
	if recorded.Approved {
		r.approved = &saved.plan
	} else if at := slices.IndexFunc(plans, func(p ledger.Plan) bool {
		return p.Approved && p.SpentBy == "" && p.Key == recorded.Key && p.Destroy == recorded.Destroy && p.Generation == recorded.Generation && a.env.Place.Follows(p.Branch)
	}); at >= 0 {
		r.supplanted = plans[at].Step
	}
	err = step.Do(a.env, "spend", func() error {
		if !saved.Deferred {
			if err := a.holdWhileFresh(ctx, saved); err != nil {
				return err
			}
		}
		recorded.SpentBy = a.env.ID()
		return a.env.SavePlan(ctx, recorded)
	})
	switch concerns := r.concerns(saved.plan); {
	case err != nil:
		return unitResult{}, err
	case saved.Deferred:
		return a.converge(ctx, saved.Config, opening{shared: saved.Shared, lend: saved.Lend}, r)
	case len(concerns) == 0:
		return a.applySaved(ctx, saved, r)
	case saved.Config.Unit != nil && len(saved.Config.Unit.Reads) > 0:
		// The plan to ask about is the one made with the dependencies' present outputs.
		return a.converge(ctx, saved.Config, opening{key: &saved.Key, shared: saved.Shared}, r)
	default:
		warnings, err := a.judgeSaved(ctx, saved)
		if err != nil {
			return unitResult{}, err
		}
		return ask(step.Consent("The plan for "+saved.Key.String(), concerns, withWarnings(recorded.Diff, warnings), recorded.Digest), consent{saved, r.guard})
	}
}

// holdWhileFresh locks a plan's key, and fails if the plan is stale.
func (a application) holdWhileFresh(ctx context.Context, saved savedPlan) error {
	if err := a.env.Lock(ctx, saved.Key, step.ForStage); err != nil {
		return err
	}
	entry, err := a.env.Entry(ctx, saved.Key)
	if err != nil {
		return err
	}
	if entry.Overtaken(saved.Generation, a.env.ID()) {
		return entry.Stale(saved.Generation)
	}
	return a.refuseContest(ctx, saved.Key, saved.plan, saved.Config, saved.Shared || a.spec.Shared)
}

// findPlans returns what the newest fitting plan step saved: one plan, or one for each unit.
// Between steps that planned different states, it goes by stage, environment, infrastructure and loop values.
func (a application) findPlans(ctx context.Context) ([]ledger.Plan, error) {
	all, err := a.env.Plans(ctx, a.env.Run)
	if err != nil {
		return nil, err
	}
	name := a.spec.ProvisionerIdentifier
	all = slices.DeleteFunc(all, func(p ledger.Plan) bool { return !a.isOwn(p.Key) || p.Destroy != a.destroy })
	if len(all) == 0 {
		return nil, errors.New(noPlan(name, a.destroy, a.units))
	}
	foreign := all[0].Step
	if all = slices.DeleteFunc(all, func(p ledger.Plan) bool { return !a.env.Place.Follows(p.Branch) }); len(all) == 0 {
		return nil, fmt.Errorf("the plan of %s is that of another branch or copy, and this one has made none for %q; plan before this step", foreign, name)
	}
	isSpent := func(p ledger.Plan) bool { return p.SpentBy != "" && p.SpentBy != a.env.ID() }
	// After a question, the step goes on with the plans that it has begun.
	isBegun := func(p ledger.Plan) bool {
		return p.SpentBy == a.env.ID() || a.env.Memo != nil && strings.HasPrefix(p.SpentBy, a.env.Run+"/"+a.env.Path+"#")
	}
	plans := prefer(all, isBegun)
	plans = prefer(plans, func(p ledger.Plan) bool { return strings.HasPrefix(p.Step, a.env.Place.Stage+"/") })
	plans = prefer(plans, func(p ledger.Plan) bool { return p.Environment == a.env.Place.Environment })
	plans = prefer(plans, func(p ledger.Plan) bool { return p.Infrastructure == a.env.Place.Infrastructure })
	plans = prefer(plans, func(p ledger.Plan) bool { return p.Loop == a.env.Place.Loop })
	plans = prefer(plans, func(p ledger.Plan) bool { return !isSpent(p) })
	newest := plans[len(plans)-1]
	chosen := slices.DeleteFunc(slices.Clone(all), func(p ledger.Plan) bool { return p.Step != newest.Step })
	if a.env.Memo == nil && slices.ContainsFunc(chosen, isSpent) {
		return chosen, fmt.Errorf("the plan of %s has been used, and a plan is applied only once; plan again", newest.Step)
	}
	for _, other := range plans {
		if other.IsBeside(newest.Branch) {
			return nil, fmt.Errorf("%s and %s both left a plan for %q, side by side; give each its own provisionerIdentifier", other.Step, newest.Step, name)
		}
		if !slices.ContainsFunc(chosen, func(p ledger.Plan) bool { return p.Key == other.Key }) {
			return nil, fmt.Errorf("%s and %s both left a plan for %q, for different states; give each its own provisionerIdentifier", other.Step, newest.Step, name)
		}
	}
	return chosen, nil
}

// isOwn reports whether a key is one that this step's identifier and kind of step stand for.
func (a application) isOwn(key ledger.Key) bool {
	return key.Kind == Kind && key.Name == a.spec.ProvisionerIdentifier && (key.Unit != "") == a.units
}

func noPlan(name string, destroy, units bool) string {
	return fmt.Sprintf("no earlier %sPlan of this run has the provisionerIdentifier %q and the command %s; add one", family(units), name, commandName(destroy))
}

func commandName(destroy bool) string {
	if destroy {
		return "Destroy"
	}
	return "Apply"
}

// prefer narrows a list to the items that fit, unless none does.
func prefer[T any](list []T, fits func(T) bool) []T {
	if narrowed := slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !fits(item) }); len(narrowed) > 0 {
		return narrowed
	}
	return list
}

const nothingToDestroy = "nothing is left to destroy"

// fromApply destroys what the newest apply under the identifier made, whichever pipeline ran it.
func (a application) fromApply(ctx context.Context) (unitResult, error) {
	applied, err := step.Once(a.env, "inherited", func() ([]ledger.Revision, error) { return a.findApplies(ctx) })
	if err != nil || len(applied) == 0 {
		return unitResult{Outcome: step.Outcome{Summary: nothingToDestroy}}, err
	}
	return a.destroyApplied(ctx, applied[0])
}

func (a application) configToDestroy(applied ledger.Revision) (config, error) {
	cfg, err := configOf(applied)
	if a.spec.Binary != "" {
		cfg.Tool = a.spec.Binary
	}
	cfg.Flags = append(cfg.Flags, flagReferences(a.spec.Configuration.CommandFlags)...)
	cfg.Hidden = append(cfg.Hidden, a.env.Hidden...)
	return cfg, err
}

func (a application) destroyApplied(ctx context.Context, applied ledger.Revision) (unitResult, error) {
	cfg, err := a.configToDestroy(applied)
	if err != nil {
		return unitResult{}, err
	}
	a.env.Logf("Destroying %s with the configuration that run %s applied.", applied.Key, applied.Run)
	if len(cfg.Targets) > 0 {
		a.env.Logf("That run had targets, so only these are destroyed: %s", strings.Join(cfg.Targets, ", "))
	}
	return a.converge(ctx, cfg, opening{key: &applied.Key, asApplied: true}, review{guard: applied.Guard.With(a.spec.guard())})
}

// findApplies returns the newest standing apply of the module, or of each unit. It refuses to choose
// between states, unless this run applied just one of them.
func (a application) findApplies(ctx context.Context) ([]ledger.Revision, error) {
	name, narrow := a.spec.ProvisionerIdentifier, a.spec.Configuration.Spec
	entries, err := entriesNamed(ctx, a.env, name)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e ledger.Entry) bool {
		return !a.isOwn(e.Key) || narrow.Workspace != "" && e.Key.Workspace != narrow.Workspace
	})
	if len(entries) == 0 {
		return nil, fmt.Errorf("nothing has been applied as %s; check provisionerIdentifier against `berth state list`", ledger.Key{Name: name, Workspace: narrow.Workspace})
	}
	if m := narrow.ModuleConfig; m != nil {
		example := entries[0].Key.Unit
		if entries = slices.DeleteFunc(entries, func(e ledger.Entry) bool { return !m.covers(e.Key.Unit) }); len(entries) == 0 {
			return nil, fmt.Errorf("%s has no unit at %q; with no configFiles to start from, give the whole path as `berth state list` has it, such as %q", name, m.Path, example)
		}
	}
	// Chosen before the lock, a revision could be overtaken while this step waits for it.
	if len(entries) == 1 && !a.units {
		if err := a.env.Lock(ctx, entries[0].Key, step.ForStage); err != nil {
			return nil, err
		}
	}

	var standing []ledger.Revision
	places := map[string]string{}
	for _, entry := range entries {
		history, err := a.env.History(ctx, entry.Key)
		if err != nil {
			return nil, err
		}
		if len(history) > 0 {
			if places[entry.Key.ID()], err = placeOf(history[len(history)-1], narrow.ModuleConfig != nil); err != nil {
				return nil, err
			}
		}
		if applied, found := ledger.LastApplied(history); found {
			standing = append(standing, applied)
		} else if state, err := a.env.State(ctx, entry.Key, 0); err != nil || entry.Held && state.Resources > 0 {
			return nil, errors.Join(err, fmt.Errorf("%s has resources, but no apply on record to destroy them with; use an Inline configuration", entry.Key))
		}
	}
	for _, held := range standing {
		if slices.ContainsFunc(standing, func(r ledger.Revision) bool { return wasMovedOut(held, r) }) {
			delete(places, held.Key.ID())
		}
	}
	choices := slices.Collect(maps.Values(places))
	if ours := slices.DeleteFunc(slices.Clone(standing), func(r ledger.Revision) bool { return r.Run != a.env.Run }); len(ours) > 0 {
		choices = nil
		for _, revision := range ours {
			choices = append(choices, places[revision.Key.ID()])
		}
	}
	if choices = slices.Compact(slices.Sorted(slices.Values(choices))); len(choices) > 1 && len(standing) > 0 {
		return nil, fmt.Errorf("InheritFromApply is ambiguous: %q has been applied to several states (%s); name one with %s under configuration.spec, or use an Inline configuration",
			name, diag.Names(choices), map[bool]string{false: "workspace", true: "workspace or moduleConfig"}[a.units])
	}
	if len(standing) == 0 {
		return nil, nil
	}
	standing = slices.DeleteFunc(standing, func(r ledger.Revision) bool { return places[r.Key.ID()] != choices[0] })
	entries = slices.DeleteFunc(entries, func(e ledger.Entry) bool { return places[e.Key.ID()] != choices[0] })
	return a.oneStateEach(entries, standing)
}

// oneStateEach deals with a tree whose own configuration has led a unit to several backends, as when
// a variable picks the bucket. Then only this run's applies are known to belong together.
func (a application) oneStateEach(entries []ledger.Entry, standing []ledger.Revision) ([]ledger.Revision, error) {
	var known, ours []ledger.Key
	for _, entry := range entries {
		known = append(known, entry.Key)
	}
	twice := unitWithTwoStates(known)
	if twice == "" || len(standing) == 0 {
		return standing, nil
	}
	standing = slices.DeleteFunc(standing, func(r ledger.Revision) bool { return r.Run != a.env.Run })
	for _, revision := range standing {
		ours = append(ours, revision.Key)
	}
	if len(ours) == 0 || unitWithTwoStates(ours) != "" {
		return nil, fmt.Errorf("InheritFromApply is ambiguous: %q has applied the unit %s to several states; use an Inline configuration", a.spec.ProvisionerIdentifier, twice)
	}
	return standing, nil
}

func unitWithTwoStates(keys []ledger.Key) string {
	seen := map[string]bool{}
	for _, key := range keys {
		if seen[key.Unit] {
			return key.Unit
		}
		seen[key.Unit] = true
	}
	return ""
}

// wasMovedOut reports whether a held state is only a copy now, as the later revision was applied in a backend.
func wasMovedOut(held, later ledger.Revision) bool {
	isHeld := func(r ledger.Revision) bool { return strings.HasPrefix(r.Key.Address, ledger.HeldAddress) }
	return isHeld(held) && !isHeld(later) && later.Created.After(held.Created) &&
		later.Key.Workspace == held.Key.Workspace && later.Key.Unit == held.Key.Unit
}

// placeOf tells apart the things that one identifier has been applied to. The units of one tree are one such thing.
func placeOf(revision ledger.Revision, anyTree bool) (string, error) {
	cfg, err := configOf(revision)
	switch place := "workspace " + revision.Key.Workspace; {
	case cfg.Unit == nil:
		return fmt.Sprintf("%s at %q", place, revision.Key.Address), err
	case anyTree:
		return strings.TrimSpace(place + " " + cfg.Unit.Place), err
	default:
		return strings.TrimSpace(place + " of " + cfg.Unit.Tree + " " + cfg.Unit.Place), err
	}
}

// covers reports whether a unit, by its path in the store, is among those that the setting names.
func (m moduleConfig) covers(unit string) bool {
	if m.TerragruntRunType == runAll {
		return terragrunt.Within(source.CleanPath(m.Path), unit)
	}
	return unit == source.CleanPath(m.Path)
}
