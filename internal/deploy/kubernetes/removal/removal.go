// Package removal deletes the objects that a release created, and leaves those whose loss would hurt others.
package removal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// Removal is one teardown. All that it does bears repeating.
type Removal struct {
	Client *cluster.Client
	Logf   func(format string, args ...any)
	// Deleted are the objects that are gone.
	Deleted []*manifest.Object

	// left has a clause for each object that stays, and leftAt their addresses.
	left, leftAt []string
}

// Leave notes that a live object stays. The first reason given counts.
func (r *Removal) Leave(live *manifest.Object, reason string) {
	if slices.Contains(r.leftAt, manifest.Address(live)) {
		return
	}
	r.leftAt = append(r.leftAt, manifest.Address(live))
	r.Logf("%s is left alone: %s", r.Client.Name(live), reason)
	r.left = append(r.left, fmt.Sprintf("%s (%s)", r.Client.Name(live), reason))
}

// Summary counts what went, and names all that was left.
func (r *Removal) Summary() string {
	summary := fmt.Sprintf("deleted %d objects", len(r.Deleted))
	if len(r.Deleted) == 1 {
		summary = "deleted " + r.Client.Name(r.Deleted[0])
	}
	if len(r.left) > 0 {
		summary += "; left " + strings.Join(r.left, ", ")
	}
	return summary
}

// The rounds of a removal. Each is gone before the next begins.
const (
	extensions = iota
	// customResources may have finalizers that the release's own workloads see to.
	customResources
	workloads
	support
	volumes
	foundation
	rounds
)

func roundOf(o *manifest.Object) int {
	switch group, tier := o.GroupVersionKind().Group, manifest.TierOf(o); {
	case tier == manifest.Extension:
		return extensions
	case tier == manifest.Foundation:
		return foundation
	case tier == manifest.Workload:
		return workloads
	case strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io"):
		return customResources
	case manifest.KindOf(o) == manifest.Volume:
		return volumes
	}
	return support
}

// Remove deletes live objects that the release created, and the volume claims that its StatefulSets made,
// and waits until they are gone. The sets need not exist any more.
func (r *Removal) Remove(ctx context.Context, own []*manifest.Object, sets []Set) error {
	own, err := r.withClaims(ctx, own, sets)
	if err != nil {
		return err
	}
	for round := range rounds {
		due := slices.DeleteFunc(slices.Clone(own), func(o *manifest.Object) bool { return roundOf(o) != round })
		if err := r.removeAll(ctx, due); err != nil {
			return err
		}
	}
	return nil
}

func (r *Removal) removeAll(ctx context.Context, due []*manifest.Object) error {
	var doomed []*manifest.Object
	users := map[string][]*manifest.Object{}
	for _, live := range due {
		switch reason, err := r.reasonToLeave(ctx, live, users); {
		case err != nil:
			return err
		case reason != "":
			r.Leave(live, reason)
		default:
			doomed = append(doomed, live)
		}
	}
	errs := cluster.Concurrently(doomed, func(live *manifest.Object) error {
		remove := r.Client.Delete
		if roundOf(live) == workloads {
			remove = r.Client.DeleteWithPods
		}
		if err := remove(ctx, live); err != nil {
			return fmt.Errorf("cannot delete %w", err)
		}
		return r.Client.AwaitGone(ctx, live)
	})
	for i, live := range doomed {
		if errs[i] == nil {
			r.Logf("%s deleted", r.Client.Name(live))
			r.Deleted = append(r.Deleted, live)
		}
	}
	return cmp.Or(errs...)
}
