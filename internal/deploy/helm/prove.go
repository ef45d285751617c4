package helm

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/rollout"
	"github.com/berth-cd/berth/internal/ledger"
)

// prove waits for the workloads of a revision and runs its tests, as far as the step asks for that.
func (r *release) prove(ctx context.Context, v *revision, keys releaseKeys, options rollout.Options) error {
	if !keys.SkipSteadyStateCheck {
		if err := r.await(ctx, v, options); err != nil {
			return err
		}
	}
	if !keys.RunChartTests {
		return nil
	}
	flags, err := r.flags("Test", keys.CommandFlags)
	if err == nil {
		_, err = r.change(ctx, r.escort(v), "", "test", flags)
	}
	return err
}

func (r *release) await(ctx context.Context, v *revision, options rollout.Options) error {
	all, err := r.members(ctx, v.Manifest)
	if err != nil {
		return err
	}
	var workloads, jobs []*manifest.Object
	for _, m := range all {
		switch managed := manifest.IsManaged(m.Object); {
		case managed && m.live == nil:
			return fmt.Errorf("%s was deleted during its rollout", r.Client.Name(m.Object))
		case managed:
			workloads = append(workloads, m.live)
		case m.live != nil && manifest.IsAwaited(m.Object) && !options.Undoing:
			jobs = append(jobs, m.live)
		}
	}
	if jobs, err = r.unproven(ctx, v, jobs); err != nil {
		return err
	}
	options.Logf = r.env.Logf
	return rollout.Wait(ctx, r.Client, append(workloads, jobs...), options)
}

// unproven leaves out of a revision's live Jobs those of the last sound revision, whose outcome says
// nothing of this one. A Job that an earlier attempt left failed stays, since Helm does not run it again.
func (r *release) unproven(ctx context.Context, v *revision, jobs []*manifest.Object) ([]*manifest.Object, error) {
	if len(jobs) == 0 {
		return nil, nil
	}
	h, err := r.history(ctx)
	if err != nil {
		return nil, err
	}
	entry, _ := ledger.LastGood(r.entries, "")
	good := r.attempts.find(entry.ID)
	sound := r.sound(h, v.Number, good)
	if sound == nil {
		return jobs, nil
	}
	proven, err := r.members(ctx, sound.Manifest)
	since := r.attempts[slices.Index(r.attempts, good)+1:]
	return slices.DeleteFunc(jobs, func(job *manifest.Object) bool {
		return proven.has(job) && !slices.ContainsFunc(since, func(a *attempt) bool { return slices.Contains(a.Created, referenceTo(job)) })
	}), err
}
