package kubernetes

import (
	"context"
	"errors"
	"fmt"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

type blueGreenSpec struct {
	deployKeys
	pruningKeys
	SkipIfSame     bool             `json:"skipDeploymentIfSameManifest,omitempty" doc:"Deploys nothing, and has the swap do nothing, if the same manifests have the traffic already."`
	TrafficRouting tree.Unsupported `json:"trafficRouting,omitzero"`
}

func deployBlueGreen(ctx context.Context, env *step.Env, spec blueGreenSpec) (step.Outcome, error) {
	r, err := openRelease(ctx, env, opBlueGreen, func(r *release) error { return r.prepareBlueGreen(ctx, spec) })
	if err != nil {
		return step.Outcome{}, err
	}
	outputs := r.blueGreenOutputs()
	if r.revision.Operation == opSkip {
		return step.Outcome{Summary: "the same manifests have the traffic already, so nothing was deployed", Outputs: outputs}, r.succeed(ctx)
	}
	return r.deploy(ctx, spec.deployKeys, outputs)
}

func previewBlueGreen(ctx context.Context, env *step.Env, spec blueGreenSpec) (step.Preview, error) {
	return previewRelease(ctx, env, opBlueGreen, spec.deployKeys, func(r *release) (map[string]any, error) {
		if err := r.prepareBlueGreen(ctx, spec); err != nil {
			return nil, err
		}
		return r.blueGreenOutputs(), nil
	})
}

func (r *release) blueGreenOutputs() map[string]any {
	return map[string]any{
		"primaryServiceName": r.Routing.Primary.GetName(), "stageServiceName": r.Routing.Stage.GetName(),
		"primaryColor": opposite(r.revision.Color), "stageColor": r.revision.Color,
		"releaseName": r.Release, "releaseNumber": r.revision.Number,
	}
}

func (r *release) prepareBlueGreen(ctx context.Context, spec blueGreenSpec) error {
	r.revision.Pruning = spec.PruningEnabled
	configuration, err := r.render(ctx)
	if err != nil {
		return err
	}
	parts, err := r.findRouting()
	if err != nil {
		return err
	}
	serving, err := r.servingColor(ctx, parts.Primary)
	if err != nil {
		return err
	}
	r.revision.Color = opposite(serving)
	r.Routing = &routing{manifest.Identity(parts.Primary), manifest.Identity(parts.Stage), manifest.Identity(parts.Workload)}
	primary, err := r.Client.Get(ctx, r.Routing.workload(opposite(r.revision.Color)))
	if err != nil {
		return err
	}
	if spec.SkipIfSame && manifest.Available(primary) > 0 {
		if skipped, err := r.skipIfServing(ctx, serving); skipped || err != nil {
			return err
		}
	}
	if err := r.sizeLike(ctx, parts.Workload, primary); err != nil {
		return err
	}
	if err := r.paint(parts, configuration, serving, r.revision.Color); err != nil {
		return err
	}
	if err := r.retireNumbered(ctx); err != nil {
		return err
	}
	if spec.PruningEnabled && serving != "" {
		if err := r.retireUnserved(ctx, serving); err != nil {
			return err
		}
	}
	return r.claim(ctx)
}

// servingColor returns the colour that the primary Service is to select until the swap. One that is
// live keeps its whole selector till then, since any other might cut off the pods that serve now.
func (r *release) servingColor(ctx context.Context, primary *manifest.Object) (string, error) {
	live, err := r.Client.Get(ctx, primary)
	if live != nil {
		if err := manifest.Set(primary, selectorOf(live), "spec", "selector"); err != nil {
			return "", err
		}
	}
	switch color := colorOf(live); {
	case live == nil:
		return green, err
	case color == "":
		r.env.Logf("Warning: %s selects no colour yet, so until the swap the new pods share its traffic with the old", r.Client.Name(live))
		return "", nil
	case color != blue && color != green:
		return "", fmt.Errorf("%s selects the colour %q; make that blue or green", r.Client.Name(live), color)
	default:
		return color, nil
	}
}

// latestOn returns the newest deployment to a colour, if there is one.
func (r *release) latestOn(color string) history {
	all := r.history.standing().where(func(earlier revision) bool { return earlier.Operation == opBlueGreen && earlier.Color == color })
	return all[max(len(all)-1, 0):]
}

func (r *release) skipIfServing(ctx context.Context, color string) (bool, error) {
	latest, found := r.latestOn(color).last()
	if !found || !latest.Succeeded {
		return false, nil
	}
	serving, err := latest.load(ctx, r.env)
	if err != nil || serving.Digest != r.Digest {
		return false, err
	}
	r.revision.Operation, r.revision.Number, r.Entries = opSkip, latest.Number, nil
	return true, nil
}

// sizeLike gives the new colour as many pods as the one that has the traffic, unless its manifest decides.
func (r *release) sizeLike(ctx context.Context, workload, primary *manifest.Object) error {
	scalers, err := r.scalers(ctx, []*manifest.Object{workload})
	if _, stated := manifest.Replicas(workload); err != nil || stated && !isScaled(workload, scalers) && (primary == nil || !isScaled(primary, scalers)) {
		return err
	}
	if primary == nil {
		// Before the first swap, the traffic may go to the workload of a rolling release.
		if primary, err = r.Client.Get(ctx, workload); err != nil {
			return err
		}
	}
	return manifest.SetReplicas(workload, firstCount(primary, workload))
}

// paint gives a colour to the workload and to what belongs to it alone, and points the Services.
func (r *release) paint(parts *routing, configuration []*manifest.Object, serving, color string) error {
	var errs []error
	for _, e := range r.Entries {
		switch {
		case manifest.Scales(e.Object, parts.Workload):
			errs = append(errs, manifest.Set(e.Object, manifest.Suffixed(parts.Workload.GetName(), color), "spec", "scaleTargetRef", "name"))
		case manifest.Budgets(e.Object, parts.Workload):
			errs = append(errs, manifest.Select(e.Object, manifest.ColorLabel, color))
		default:
			continue
		}
		e.Role = colored
		e.Object.SetName(manifest.Suffixed(e.Object.GetName(), color))
	}
	if serving != "" {
		errs = append(errs, manifest.Set(parts.Primary, serving, "spec", "selector", manifest.ColorLabel))
	}
	errs = append(errs, manifest.Set(parts.Stage, color, "spec", "selector", manifest.ColorLabel))
	r.cast(routed, parts.Primary, parts.Stage)
	return errors.Join(append(errs, r.makeCopy(parts.Workload, configuration, colored, manifest.ColorLabel, color))...)
}

// retireUnserved lists as obsolete what only the releases before the last good one had, and the
// colour with the traffic cannot need.
func (r *release) retireUnserved(ctx context.Context, serving string) error {
	before, since := r.history.standing().deployments().cutAtGood()
	_, older := before.cutAtGood()
	kept := r.latestOn(serving)
	if len(kept) == 0 {
		return nil
	}
	return r.retireDropped(ctx, older, append(kept, since...))
}
