package kubernetes

import (
	"context"
	"errors"
	"fmt"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/compare"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/rollout"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// adjustKeys are those of a step that changes one live object, and leaves no revision.
type adjustKeys struct {
	step.Common
	waitKeys
	Workload string `json:"workload" required:"true" doc:"The object, as [NAMESPACE/]KIND/NAME."`
}

func checkRef(text string, at diag.Pos, faults *diag.List) {
	if _, err := manifest.ParseRef(text); err != nil && step.Known(text) {
		faults.Errorf(at, diag.Invalid, "%v", err)
	}
}

func (k adjustKeys) validate(n *tree.Node, faults *diag.List) {
	if k.Workload != "" {
		checkRef(k.Workload, n.Where("workload"), faults)
	}
}

func (r *release) identify(ctx context.Context, text string) (*manifest.Object, error) {
	ref, err := manifest.ParseRef(text)
	if err != nil {
		return nil, err
	}
	return r.Client.Identify(ctx, ref)
}

// adjust has a function change the step's object and say what it did, and then waits for the object.
func adjust(ctx context.Context, env *step.Env, keys adjustKeys, change func(*release, *manifest.Object) (string, error)) (step.Outcome, error) {
	r, err := connect(ctx, env)
	if err != nil {
		return step.Outcome{}, err
	}
	named, err := r.identify(ctx, keys.Workload)
	if err != nil {
		return step.Outcome{}, err
	}
	live, err := r.mustGet(ctx, named)
	if err != nil {
		return step.Outcome{}, err
	}
	done, err := change(r, live)
	if err != nil {
		return step.Outcome{}, err
	}
	outcome := step.Outcome{Summary: r.Client.Name(live) + " " + done}
	env.Logf("%s", outcome.Summary)
	after, err := r.mustGet(ctx, named)
	if err == nil {
		err = r.noteAmendment(ctx, &entry{Before: live, After: after})
	}
	if err != nil || keys.SkipSteadyStateCheck || !rollout.Knows(after) {
		return outcome, err
	}
	return outcome, r.wait(ctx, after)
}

// previewAdjust has a function say what would become of the step's object, as that is now.
func previewAdjust(ctx context.Context, env *step.Env, keys adjustKeys, change func(*release, *manifest.Object, *compare.Outlook) (*manifest.Object, error)) (step.Preview, error) {
	r, err := look(ctx, env)
	if err != nil {
		return step.Preview{}, err
	}
	var live *manifest.Object
	named, err := r.identify(ctx, keys.Workload)
	if err == nil {
		live, err = r.Client.Get(ctx, named)
	}
	if err != nil && !errors.Is(err, cluster.ErrNoSuchKind) {
		return step.Preview{}, err
	}
	outlook := new(compare.Outlook)
	if live == nil {
		outlook.Doubt(keys.Workload + " does not exist yet")
		return r.previewOf(outlook), nil
	}
	if err := service.HideSecrets(ctx, env, live); err != nil {
		return step.Preview{}, err
	}
	next, err := change(r, live, outlook)
	if err != nil {
		return step.Preview{}, err
	}
	outlook.Add(live, next)
	return r.previewOf(outlook), nil
}

func (r *release) mustGet(ctx context.Context, named *manifest.Object) (*manifest.Object, error) {
	live, err := r.Client.Get(ctx, named)
	if err == nil && live == nil {
		return nil, fmt.Errorf("%s does not exist; check the step's workload", manifest.RefTo(named))
	}
	if err != nil {
		return nil, err
	}
	return live, service.HideSecrets(ctx, r.env, live)
}
