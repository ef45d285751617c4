package kubernetes

import (
	"cmp"
	"context"
	"fmt"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/step"
)

// swapServices, in a rollback, is the undo of all the blue-green steps.
func swapServices(ctx context.Context, env *step.Env, _ step.Common) (step.Outcome, error) {
	if env.InRollback {
		return undoRun(ctx, env, report{})
	}
	r, err := openRelease(ctx, env, opSwap, func(r *release) error { return r.prepareSwap(ctx) })
	if err != nil {
		return step.Outcome{}, err
	}
	if len(r.Entries) == 0 {
		return step.Outcome{Summary: "nothing was deployed, so nothing is swapped"}, nil
	}
	if err := r.send(ctx, r.Entries); err != nil {
		return step.Outcome{}, err
	}
	primary := r.Entries[0].After
	summary := fmt.Sprintf("%s now leads to %s", r.Client.Name(primary), cmp.Or(colorOf(primary), "the pods of any colour"))
	env.Logf("%s", summary)
	return step.Outcome{Summary: summary, Outputs: map[string]any{"primaryColor": colorOf(primary)}}, r.succeed(ctx)
}

func (r *release) prepareSwap(ctx context.Context) error {
	last, _ := r.own().of(opBlueGreen, opSkip, opSwap).last()
	if last.Operation == opSkip {
		return nil
	}
	live, err := r.liveRouting(ctx)
	if err != nil {
		return err
	}
	toPrimary, toStage := selectorOf(live.Stage), selectorOf(live.Primary)
	// An attempt that failed between the two Services left them alike, so it says what they are to be.
	if last.Operation == opSwap && !last.Succeeded {
		attempt, err := r.firstAttempt().load(ctx, r.env)
		if err != nil {
			return err
		}
		toPrimary, toStage = selectorOf(attempt.Entries[1].Before), selectorOf(attempt.Entries[0].Before)
	}
	r.Entries = []*entry{pointed(live.Primary, toPrimary), pointed(live.Stage, toStage)}
	if color, hasColor := toPrimary[manifest.ColorLabel].(string); hasColor {
		return r.checkServes(ctx, live.workload(color))
	}
	return nil
}

// firstAttempt returns the earliest of the failed swaps with which the run's work ends.
func (r *release) firstAttempt() revision {
	own := r.own().of(opBlueGreen, opSwap)
	first := len(own) - 1
	for first > 0 && own[first-1].Operation == opSwap && !own[first-1].Succeeded {
		first--
	}
	return own[first]
}

// pointed returns the entry that gives a live Service another selector.
func pointed(service *manifest.Object, selector map[string]any) *entry {
	patch := map[string]any{}
	for key := range selectorOf(service) {
		patch[key] = nil
	}
	for key, value := range selector {
		patch[key] = value
	}
	return &entry{Object: manifest.Identity(service), Role: routed, Before: service, Patch: map[string]any{"spec": map[string]any{"selector": patch}}}
}

func (r *release) checkServes(ctx context.Context, workload *manifest.Object) error {
	live, err := r.Client.Get(ctx, workload)
	if err == nil && manifest.Available(live) == 0 {
		return fmt.Errorf("%s has no available pod, so the traffic stays where it is; deploy to that colour, or scale it up, before the swap", r.Client.Name(workload))
	}
	return err
}
