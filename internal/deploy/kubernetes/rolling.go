package kubernetes

import (
	"context"
	"fmt"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/infra"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/rollout"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

type rollingSpec struct {
	step.Common
	SkipDryRun     bool             `json:"skipDryRun,omitempty" doc:"Applies without the server-side dry run."`
	OnDataLoss     string           `json:"onDataLoss,omitempty" enum:"ask,allow" doc:"Whether the rollback asks before it deletes what holds data; by default it does."`
	PruningEnabled tree.Unsupported `json:"pruningEnabled,omitzero"`
	CommandFlags   tree.Unsupported `json:"commandFlags,omitzero"`
}

func deployRolling(ctx context.Context, env *step.Env, spec rollingSpec) (step.Outcome, error) {
	t, err := infra.Connect(ctx, env)
	if err != nil {
		return step.Outcome{}, err
	}
	env.Logf("Release %s in namespace %s of %s", t.Release, t.Client.Namespace, t.Client.Server)
	r, err := openRelease(ctx, env, t, func() (service.Rendering, error) {
		svc, err := service.Of(env)
		if err != nil {
			return service.Rendering{}, err
		}
		rendered, err := svc.Render(ctx, env, service.Request{Target: t})
		if err != nil {
			return service.Rendering{}, err
		}
		return rendered, labelPods(t, rendered.Objects)
	})
	if err != nil {
		return step.Outcome{}, err
	}
	r.revision.Guard.AllowDataLoss = spec.OnDataLoss == "allow"
	if err := r.apply(ctx, !spec.SkipDryRun); err != nil {
		return step.Outcome{}, err
	}
	if err := rollout.Wait(ctx, t.Client, r.workloads(), rollout.Options{Logf: env.Logf, Release: t.Release}); err != nil {
		return step.Outcome{}, err
	}
	return step.Outcome{Summary: r.summary(), Outputs: map[string]any{"releaseName": t.Release}}, r.succeed(ctx)
}

func labelPods(t infra.Target, objects []*manifest.Object) error {
	for _, o := range objects {
		if manifest.IsManaged(o) && manifest.LabelPods(o, manifest.ReleaseLabel, t.Release) != nil {
			return fmt.Errorf("%s: spec.template.metadata.labels, and each key above it, must be a map", t.Client.Name(o))
		}
	}
	return nil
}

func (r *release) summary() string {
	summary := fmt.Sprintf("changed %d of %s", len(r.changes()), count(len(r.Entries), "object"))
	var names []string
	for _, workload := range r.workloads() {
		names = append(names, r.Client.Name(workload))
	}
	if len(names) == 0 {
		return summary
	}
	return listAre(names) + " steady; " + summary
}
