package kubernetes

import (
	"context"
	"fmt"
	"strings"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/step"
)

func scaleDownIdle(ctx context.Context, env *step.Env, _ step.Common) (step.Outcome, error) {
	r, err := openRelease(ctx, env, opScaleDown, func(r *release) error { return r.prepareScaleDown(ctx) })
	if err != nil {
		return step.Outcome{}, err
	}
	if len(r.Entries) == 0 {
		return step.Outcome{Summary: "there is no idle colour to scale down"}, nil
	}
	if err := r.prune(ctx); err != nil {
		return step.Outcome{}, err
	}
	if err := r.send(ctx, r.Entries); err != nil {
		return step.Outcome{}, err
	}
	summary := r.Client.Name(r.Entries[0].Object) + " is scaled to zero"
	if deleted := r.deleted(); len(deleted) > 0 {
		summary += "; deleted " + list(r.names(objectsOf(deleted)))
	}
	return step.Outcome{Summary: summary}, r.succeed(ctx)
}

func (r *release) prepareScaleDown(ctx context.Context) error {
	live, err := r.liveRouting(ctx)
	if err != nil {
		return err
	}
	serving := colorOf(live.Primary)
	if serving != blue && serving != green {
		return fmt.Errorf("%s selects neither blue nor green, so no colour is idle; swap first", r.Client.Name(live.Primary))
	}
	idle, err := r.Client.Get(ctx, live.workload(opposite(serving)))
	if idle == nil {
		return err
	}
	if err := r.checkOwner(idle, idle); err != nil {
		return err
	}
	r.Entries = []*entry{{Object: manifest.Identity(idle), Role: colored, Before: idle, Patch: map[string]any{"spec": map[string]any{"replicas": int64(0)}}}}

	companions, err := listBeside(ctx, r.Client, []*manifest.Object{idle}, scalerKind, budgetKind)
	for _, o := range companions {
		isOwn := strings.HasSuffix(o.GetName(), "-"+opposite(serving)) && len(o.GetOwnerReferences()) == 0
		if isOwn && (manifest.Scales(o, idle) || manifest.Budgets(o, idle) && manifest.SelectorLabel(o, manifest.ColorLabel) != "") {
			r.Obsolete = append(r.Obsolete, &entry{Object: cluster.Form(o), Role: colored, UID: o.GetUID()})
		}
	}
	return err
}
