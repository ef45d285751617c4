package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/harness"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/step"
)

// deleteRelease ends the release's history, so that no rollback returns to what it deleted.
func deleteRelease(ctx context.Context, env *step.Env, namespaces bool) (step.Outcome, error) {
	r, err := openRelease(ctx, env, opDelete, func(*release) error { return nil })
	if err != nil {
		return step.Outcome{}, err
	}
	r.revision.Destroy = true
	members, stores, err := r.wholeRelease(ctx, namespaces)
	if err != nil {
		return step.Outcome{}, err
	}
	if err := r.save(ctx); err != nil {
		return step.Outcome{}, err
	}
	outcome, err := r.deleteAll(ctx, members)
	if err != nil {
		return outcome, err
	}
	// Harness's history goes last, so that a call which is picked up can still read it.
	if _, err := r.deleteAll(ctx, stores); err != nil {
		return outcome, err
	}
	return outcome, r.succeed(ctx)
}

// wholeRelease returns the live objects that go with the release, and those in which Harness keeps its history.
func (r *release) wholeRelease(ctx context.Context, namespaces bool) (members, stores []*manifest.Object, err error) {
	theirs, err := harness.Read(ctx, r.Client, r.Release)
	if err = errors.Join(append(theirs.Faults, err)...); err != nil {
		return nil, nil, err
	}
	members, err = r.members(ctx, theirs.Objects)
	return where(members, func(o *manifest.Object) bool { return namespaces || manifest.KindOf(o) != manifest.Namespace }), theirs.Stores, err
}

// members returns the live objects of the release: those that Berth applied, and those that Harness lists.
// One that releases may share counts only if this release created it, or if it is a namespace.
func (r *release) members(ctx context.Context, listed []manifest.Ref) ([]*manifest.Object, error) {
	records, err := r.all.standing().deployments().load(ctx, r.env)
	if err != nil {
		return nil, err
	}
	var candidates []*manifest.Object
	applied := map[string][]*entry{}
	for _, earlier := range slices.Backward(records) {
		for _, e := range where(earlier.Entries, func(e *entry) bool { return e.Begun }) {
			candidates, applied[e.address()] = append(candidates, e.Object), append(applied[e.address()], e)
		}
	}
	for _, ref := range listed {
		switch o, err := r.Client.Identify(ctx, ref); {
		case err == nil:
			candidates = append(candidates, o)
		case !errors.Is(err, cluster.ErrNoSuchKind):
			return nil, err
		}
	}
	live, err := r.existing(ctx, candidates)
	return where(live, func(o *manifest.Object) bool {
		reason := r.reasonToLeave(o, applied[manifest.Address(o)])
		if reason != "" {
			r.env.Logf("%s is left alone: %s", r.Client.Name(o), reason)
		}
		return reason == ""
	}), err
}

// reasonToLeave judges a live object by the entries, if any, in which the release applied one of its name.
func (r *release) reasonToLeave(live *manifest.Object, entries []*entry) string {
	same := where(entries, func(e *entry) bool { return r.isOwn(live, e.uid()) })
	switch {
	case r.isForeign(live):
		return fmt.Sprintf("it belongs to the release %q", manifest.Owner(live))
	case len(entries) > 0 && len(same) == 0:
		return "it is not the one that the release applied"
	case manifest.IsShared(live) && manifest.KindOf(live) != manifest.Namespace && !slices.ContainsFunc(same, func(e *entry) bool { return e.Before == nil }):
		return "other releases may share it, and Berth did not create it for this one"
	}
	return ""
}
