package terraform

import (
	"context"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

// Keeper returns what can be done with this package's keys after their runs.
func Keeper() step.Keeper {
	return step.Keeper{Kind: Kind, Provisions: true, Drift: findDrift, Teardown: tearDown}
}

// openRevision lays out a revision as it was applied, for plans that look at all that is live.
func openRevision(ctx context.Context, env *step.Env, name string, revision ledger.Revision, hold step.Hold, action []string) (*workdir, error) {
	cfg, err := configOf(revision)
	if err != nil {
		return nil, err
	}
	// The run may have been on another machine.
	if asked := askedTool(""); asked != "" && !installed(cfg.Tool) {
		cfg.Tool = asked
	}
	if err := checkTool(cfg.Tool); err != nil {
		return nil, err
	}
	cfg.released = true
	w, err := open(ctx, env, name, cfg, opening{hold: hold, key: &revision.Key, shared: true, replay: true, asApplied: true, action: action})
	if err != nil {
		return nil, err
	}
	w.in.Given = w.in.Given.without(oneOffFlags).without([]string{"refresh"})
	for command, flags := range w.in.Flags {
		w.in.Flags[command] = flags.without([]string{"refresh"})
	}
	if err := w.liftGuards(); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}
