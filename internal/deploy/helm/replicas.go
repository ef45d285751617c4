package helm

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/client-go/util/retry"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// countTick bounds how long a replica count that Helm has overwritten stays so.
const countTick = 250 * time.Millisecond

// keptCount is the number of a workload's pods that an autoscaler has chosen.
type keptCount struct {
	Workload reference `json:"workload"`
	Replicas int64     `json:"replicas"`
	// Helms is the number that Helm will put in its place.
	Helms int64 `json:"helms"`
}

func replicas(live *manifest.Object) int64 {
	count, _ := manifest.Replicas(live)
	return count
}

// helmsCount is the number of pods that a workload has once Helm has gone to it from other members.
func helmsCount(m *member, from members) int64 {
	if count, stated := manifest.Replicas(m.Object); stated {
		return count
	}
	if former := from.find(m.Object); former != nil {
		if _, stated := manifest.Replicas(former.Object); stated {
			return 1
		}
	}
	if m.live == nil {
		return 1
	}
	return replicas(m.live)
}

// autoscaled returns the counts of the live workloads that will have an autoscaler once Helm has gone
// from some members to others, and the objects that are leaving have gone.
func (r *release) autoscaled(ctx context.Context, from, to members, leaving func(*manifest.Object) bool) ([]keptCount, error) {
	var counts []keptCount
	live := map[string][]*manifest.Object{}
	for _, m := range to {
		if m.live == nil || !manifest.HasReplicas(m.Object) {
			continue
		}
		scalers, listed := live[m.GetNamespace()]
		if !listed {
			all, err := r.Client.ListIfAllowed(ctx, "autoscaling/v2", manifest.HorizontalPodAutoscaler, m.GetNamespace(), "")
			if err != nil {
				return nil, err
			}
			scalers = slices.DeleteFunc(all, func(o *manifest.Object) bool { return leaving(o) || to.has(o) })
			for _, other := range to {
				scalers = append(scalers, other.Object)
			}
			live[m.GetNamespace()] = scalers
		}
		if manifest.IsAutoscaled(m.Object, replicas(m.live), scalers) {
			counts = append(counts, keptCount{referenceTo(m.live), replicas(m.live), helmsCount(m, from)})
		}
	}
	return counts, nil
}

func isAmong(m *member, counts []keptCount) bool {
	return slices.ContainsFunc(counts, func(c keptCount) bool { return c.Workload == referenceTo(m.live) })
}

// keepCounts puts back, until ctx ends, the counts that Helm overwrites. No flag makes it pass over a field.
func (r *release) keepCounts(ctx context.Context, counts []keptCount) {
	for len(counts) > 0 && cluster.Pause(ctx, countTick) {
		for i := range counts {
			_ = r.keepCount(ctx, &counts[i]) // lastCounts reports what lasts.
		}
	}
}

// lastCounts puts them back once Helm has ended. Failing that, the autoscaler will in time.
func (r *release) lastCounts(ctx context.Context, counts []keptCount) {
	for _, c := range counts {
		if err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return r.keepCount(ctx, &c) }); err != nil {
			r.env.Logf("Warning: cannot put back the replica count that an autoscaler chose: %v", err)
		}
	}
}

func (r *release) keepCount(ctx context.Context, c *keptCount) error {
	live, err := r.find(ctx, c.Workload)
	if live == nil {
		return err
	}
	// Helm 4 leaves 1 where it gives up a count that only it had set.
	running := replicas(live)
	if running != c.Helms && running != 1 || running == c.Replicas || cluster.WasScaled(live) {
		c.Replicas = running
		return nil
	}
	if err := r.scale(ctx, live, c.Replicas); err != nil {
		return err
	}
	r.env.Logf("%s: Helm set the replicas to %d; they are back at the autoscaler's %d", r.Client.Name(live), running, c.Replicas)
	return nil
}

// scale fails with a conflict if the workload has changed since it was read.
func (r *release) scale(ctx context.Context, live *manifest.Object, count int64) error {
	_, err := r.Client.Merge(ctx, live, map[string]any{
		"metadata": map[string]any{"resourceVersion": live.GetResourceVersion()},
		"spec":     map[string]any{"replicas": count},
	})
	return err
}

func (u *undoer) isCreated(live *manifest.Object) bool { return u.created[string(live.GetUID())] }

// pinCounts writes into a target's manifest the counts that the rollback must leave as they are: an
// autoscaler's, which it returns, and those of StatefulSets that would lose volume claims.
func (u *undoer) pinCounts(ctx context.Context, target *revision, current, wanted members) ([]keptCount, error) {
	counts, err := u.autoscaled(ctx, current, wanted, u.isCreated)
	if err != nil {
		return nil, err
	}
	var pinned members
	for _, m := range wanted {
		if m.live == nil || !manifest.HasReplicas(m.Object) {
			continue
		}
		count, helms := replicas(m.live), helmsCount(m, current)
		_, stated := manifest.Replicas(m.Object)
		switch {
		case isRenumbered(m):
			err = manifest.Set(m.Object, manifest.FirstOrdinal(m.live), "spec", "ordinals", "start")
		case !stated && mayShed(m):
			// Helm 4 would give up a count that an earlier try had pinned.
		case helms == count:
			continue
		case isAmong(m, counts):
			u.env.Logf("%s keeps its replica count of %d, since an autoscaler sets it", u.Client.Name(m.live), count)
		case helms > count, !mayShed(m):
			continue
		case u.plan.Guard.AllowDataLoss:
			count = u.leastCount(m)
		}
		if err := errors.Join(err, manifest.SetReplicas(m.Object, count)); err != nil {
			return nil, err
		}
		pinned = append(pinned, m)
	}
	for i := range counts {
		counts[i].Helms = counts[i].Replicas
	}
	text, err := restated(target.Manifest, wanted, pinned)
	if err != nil {
		return nil, err
	}
	return counts, u.setManifest(ctx, target, text)
}
