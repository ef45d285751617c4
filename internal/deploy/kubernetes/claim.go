package kubernetes

import (
	"context"
	"errors"
	"slices"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// claim marks the entries as the release's, reads what is live, and fits them to that.
func (r *release) claim(ctx context.Context) error {
	var errs []error
	for _, e := range r.Entries {
		if !manifest.IsShared(e.Object) {
			errs = append(errs, manifest.Annotate(e.Object, manifest.ReleaseLabel, r.Release))
		}
		if manifest.IsManaged(e.Object) {
			errs = append(errs, manifest.LabelPods(e.Object, manifest.ReleaseLabel, r.Release))
		}
	}
	if err := combine(errs); err != nil {
		return err
	}
	return r.fit(ctx)
}

// fit reads what is live, and keeps of it what a manifest must not take away.
func (r *release) fit(ctx context.Context) error {
	if err := r.survey(ctx, r.Entries); err != nil {
		return err
	}
	live := where(r.Entries, func(e *entry) bool { return e.Before != nil })
	var errs []error
	for _, e := range live {
		errs = append(errs, keepMarks(e.Object, e.Before))
	}
	return errors.Join(combine(errs), r.spareReplicas(ctx, live))
}

// keepMarks gives a form the marks that a strategy put on the live object. Without them it would
// restart the pods, or be refused because a selector cannot change.
func keepMarks(form, live *manifest.Object) error {
	var errs []error
	if owner := manifest.Annotation(live, manifest.ReleaseLabel); owner != "" && !manifest.IsShared(form) {
		errs = append(errs, manifest.Annotate(form, manifest.ReleaseLabel, owner))
	}
	if !manifest.IsManaged(form) {
		return errors.Join(errs...)
	}
	for _, key := range []string{manifest.ReleaseLabel, manifest.TrackLabel} {
		if value := manifest.PodLabel(live, key); value != "" && manifest.PodLabel(form, key) == "" {
			errs = append(errs, manifest.LabelPods(form, key, value))
		}
		if value := manifest.SelectorLabel(live, key); value != "" && manifest.SelectorLabel(form, key) == "" {
			errs = append(errs, manifest.Select(form, key, value))
		}
	}
	return errors.Join(errs...)
}

// spareReplicas takes the replica count out of the live workloads that an autoscaler looks after.
// One at zero keeps its manifest's, since an autoscaler does not act on it.
func (r *release) spareReplicas(ctx context.Context, live []*entry) error {
	workloads := where(live, func(e *entry) bool {
		_, stated := manifest.Replicas(e.Object)
		return stated && manifest.HasReplicas(e.Object) && e.isStable()
	})
	scalers, err := r.scalers(ctx, objectsOf(workloads))
	for _, e := range workloads {
		if running, _ := manifest.Replicas(e.Before); manifest.IsAutoscaled(e.Object, running, scalers) {
			r.env.Logf("%s keeps its %s, since an autoscaler sets their number", r.Client.Name(e.Object), count(int(running), "replica"))
			manifest.OmitReplicas(e.Object)
		}
	}
	return err
}

// scalers returns objects among which are the autoscalers that the workloads will have once the release is in place.
func (r *release) scalers(ctx context.Context, workloads []*manifest.Object) ([]*manifest.Object, error) {
	live, err := listBeside(ctx, r.Client, workloads, scalerKind)
	staying := where(live, func(o *manifest.Object) bool {
		isSame := func(e *entry) bool { return e.address() == manifest.Address(o) }
		return !slices.ContainsFunc(r.Entries, isSame) && !slices.ContainsFunc(r.Obsolete, isSame)
	})
	return append(staying, objectsOf(r.Entries)...), err
}
