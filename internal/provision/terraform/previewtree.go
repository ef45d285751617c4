package terraform

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/provision/terraform/terragrunt"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/step"
)

// units looks at each unit of a step, in the order in which the run would take them.
func (v previewing) units(ctx context.Context, env *step.Env, cfg config, how opening) (sights []foresight, err error) {
	if how.tree, err = openTree(ctx, env, "tree", cfg, step.ForCall); err != nil {
		return nil, err
	}
	defer how.tree.close()
	graph, err := how.tree.discover(ctx, v.destroy)
	if err != nil && strings.Contains(err.Error(), terragrunt.RefusedCommand) {
		f := v.pending(env, cfg, needsCommand)
		return []foresight{f}, f.note(ctx, env, !v.saves)
	}
	if err != nil {
		return nil, err
	}
	run, err := newUnitRun(env, inOrderOf(graph, v.destroy), cfg.Unit.Tree)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	byUnit := map[string]foresight{}
	run.run(ctx, func(ctx context.Context, env *step.Env, unit string) (unitResult, error) {
		f, err := v.look(ctx, env, cfg.forUnit(unit, graph), how)
		mu.Lock()
		defer mu.Unlock()
		byUnit[unit] = f
		return unitResult{}, err
	})
	for _, unit := range run.graph.Sorted() {
		sights = append(sights, byUnit[unit])
	}
	return sights, run.err()
}

var needsCommand = afterProvisioning("its configuration calls run_cmd, and a preview runs no script")

// pending is the foresight of something that cannot be planned yet. Its key lacks the address, which planning finds.
func (v previewing) pending(env *step.Env, cfg config, why string) foresight {
	key := ledger.Key{Kind: Kind, Org: env.Place.Org, Project: env.Place.Project, Name: cfg.Name, Workspace: cfg.Workspace}
	if cfg.Unit != nil {
		key.Unit = cfg.Dir
	}
	revision := env.NewRevision(key, "preview"+key.Unit)
	revision.Destroy, revision.Guard = v.destroy, v.guard()
	return foresight{Forecast: step.Forecast{Revision: revision, Pending: why}, Unit: cfg.Unit}
}

// unplanned deals with a unit that failed to plan. Where the run may well get further, that is no error.
func (v previewing) unplanned(ctx context.Context, env *step.Env, cfg config, tree *treeCopy, changing []foresight, cause error) (foresight, error) {
	var why string
	switch said := strings.Join(strings.Fields(cause.Error()), " "); {
	case errors.Is(cause, errSkipped), v.destroy && tree != nil && lacksOutputs(cause) && len(changing) == 0 && tree.isEmpty(ctx, cfg.Dir):
		return foresight{Skipped: true}, nil
	case strings.Contains(said, terragrunt.RefusedCommand):
		why = needsCommand
	case lacksOutputs(cause) && slices.ContainsFunc(changing, func(f foresight) bool { return f.Unit != nil && !f.Settled }):
		why = afterProvisioning("it needs outputs that its dependencies do not have yet")
	case containsAny(said, []string{"Creation of remote state bucket", "NoSuchBucket", "bucket doesn't exist"}):
		why = afterProvisioning("the bucket of its backend does not exist, and a preview does not let Terragrunt make it")
	case tree != nil && len(tree.Silenced(cfg.Dir)) > 0:
		why = afterProvisioning("a preview runs no hook and no run_cmd, and without those in %s: %v", strings.Join(tree.Silenced(cfg.Dir), ", "), cause)
	default:
		return foresight{}, cause
	}
	f := v.pending(env, cfg, why)
	files, err := source.Open(ctx, env, cfg.Source.Snapshot)
	if err != nil {
		return f, err
	}
	if names, certain := terragrunt.Outputs(files, cfg.Dir, isTofu(cfg.Tool)); certain {
		f.Outputs = unknown(names...)
		f.doubt(why)
	}
	return f, nil
}
