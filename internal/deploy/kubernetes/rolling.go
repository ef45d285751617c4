package kubernetes

import (
	"context"
	"errors"
	"slices"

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

func previewRolling(ctx context.Context, env *step.Env, spec rollingSpec) (step.Preview, error) {
	return previewRelease(ctx, env, opRolling, spec.deployKeys, func(r *release) (map[string]any, error) {
		return map[string]any{}, r.prepareRolling(ctx, spec.PruningEnabled)
	})
}

func (r *release) prepareRolling(ctx context.Context, pruning bool) error {
	r.revision.Pruning = pruning
	if _, err := r.render(ctx); err != nil {
		return err
	}
	if err := r.retireNumbered(ctx); err != nil {
		return err
	}
	_, since := r.history.standing().deployments().cutAtGood()
	if len(since.of(opBlueGreen)) > 0 {
		if since = slices.Concat(r.latestOn(blue), r.latestOn(green), since); !pruning {
			r.env.Logf("Warning: the pods of the blue-green releases will share the traffic; set pruningEnabled, or delete their workloads")
		}
	}
	if pruning {
		if err := r.retireDropped(ctx, since, nil); err != nil {
			return err
		}
	}
	if err := r.warnOfCanary(ctx, since); err != nil {
		return err
	}
	if err := r.claim(ctx); err != nil || len(r.own().of(opCanary)) == 0 {
		return err
	}
	return r.markStable()
}

// warnOfCanary points out one that another run left behind, which this release does not replace.
func (r *release) warnOfCanary(ctx context.Context, since history) error {
	latest, found := since.of(opCanary).last()
	if !found || latest.Run == r.env.Run {
		return nil
	}
	left, err := latest.load(ctx, r.env)
	if err != nil {
		return err
	}
	live, err := r.existing(ctx, objectsOf(where(left.Entries, func(e *entry) bool { return e.Role == canary && manifest.IsManaged(e.Object) })))
	for _, o := range live {
		r.env.Logf("Warning: %s, of run %s, is still there and shares the traffic; K8sCanaryDelete removes it", r.Client.Name(o), latest.Run)
	}
	return err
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
