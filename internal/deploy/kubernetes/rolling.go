package kubernetes

import (
	"context"
	"errors"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/step"
)

type rollingSpec struct {
	deployKeys
	pruningKeys
}

func deployRolling(ctx context.Context, env *step.Env, spec rollingSpec) (step.Outcome, error) {
	r, err := openRelease(ctx, env, opRolling, func(r *release) error { return r.prepareRolling(ctx, spec.PruningEnabled) })
	if err != nil {
		return step.Outcome{}, err
	}
	return r.deploy(ctx, spec.deployKeys, map[string]any{})
}

func (r *release) prepareRolling(ctx context.Context, pruning bool) error {
	if _, err := r.render(ctx); err != nil {
		return err
	}
	if err := r.retireNumbered(ctx); err != nil {
		return err
	}
	if _, since := r.history.standing().deployments().cutAtGood(); pruning {
		if err := r.retireDropped(ctx, since, nil); err != nil {
			return err
		}
	}
	if err := r.claim(ctx); err != nil || len(r.own().of(opCanary)) == 0 {
		return err
	}
	return r.markStable()
}

// markStable tells the workloads' pods from a canary's. Only a new Deployment can be given the selector too.
func (r *release) markStable() error {
	var errs []error
	for _, e := range r.Entries {
		if !manifest.IsManaged(e.Object) {
			continue
		}
		errs = append(errs, manifest.LabelPods(e.Object, manifest.TrackLabel, "stable"))
		if e.Before == nil && manifest.KindOf(e.Object) == manifest.Deployment {
			errs = append(errs, manifest.Select(e.Object, manifest.TrackLabel, "stable"))
		}
	}
	return errors.Join(errs...)
}
