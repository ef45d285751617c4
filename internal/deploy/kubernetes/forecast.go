package kubernetes

import (
	"context"
	"errors"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/chart"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/compare"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/step"
)

// look returns a release that takes no lock and changes nothing.
func look(ctx context.Context, env *step.Env) (*release, error) {
	r, err := connect(ctx, env)
	if err != nil {
		return nil, err
	}
	r.looking = true
	if err := r.readHistory(ctx); err != nil {
		return nil, err
	}
	// Loading masks the secrets, perhaps rotated since, that went into what is live.
	before, since := r.history.standing().deployments().cutAtGood()
	_, older := before.cutAtGood()
	records, err := slices.Concat(older, since).load(ctx, env)
	r.previous = map[string]*manifest.Object{}
	for _, earlier := range records {
		for _, e := range where(earlier.Entries, func(e *entry) bool { return e.Begun }) {
			r.previous[e.address()] = e.Object
		}
	}
	return r, err
}

// previewRelease is openRelease and deploy, for a preview.
func previewRelease(ctx context.Context, env *step.Env, op operation, keys deployKeys, prepare func(*release) (map[string]any, error)) (step.Preview, error) {
	r, err := look(ctx, env)
	if err != nil {
		return step.Preview{}, err
	}
	r.revision = r.newRevision(op)
	r.revision.Guard.AllowDataLoss = keys.OnDataLoss == "allow"
	outputs, err := prepare(r)
	if err != nil {
		return step.Preview{}, err
	}
	outlook, err := r.forecast(ctx)
	if err != nil {
		return step.Preview{}, err
	}
	outputs["releaseName"], outputs["releaseNumber"] = r.Release, r.revision.Number
	// A later step of the preview goes by this one's number, and by whether it was a canary.
	r.revision.Succeeded = true
	return outlook.Preview(r.revision.Revision, outputs), (&record{Routing: r.Routing}).save(ctx, env, r.revision)
}

// previewOf returns the preview of a step that is no part of the release.
func (r *release) previewOf(outlook *compare.Outlook) step.Preview {
	revision := r.env.NewRevision(r.key(), "preview")
	revision.Targeted = true
	return outlook.Preview(revision, nil)
}

// forecast returns what applying the entries and pruning would change.
func (r *release) forecast(ctx context.Context) (*compare.Outlook, error) {
	outlook, err := r.foresee(ctx)
	if err != nil {
		return nil, err
	}
	if r.unrendered {
		outlook.Doubt(chart.Unrendered)
	}
	// Old numbered copies go with every release, whatever the manifests say.
	r.Obsolete = where(r.Obsolete, func(e *entry) bool { return e.Role != numbered })
	if err := r.surveyObsolete(ctx); err != nil {
		return nil, err
	}
	for _, e := range r.Entries {
		if e.Before == nil {
			outlook.Add(nil, e.Object)
		} else {
			outlook.Add(e.Before, e.After)
		}
	}
	for _, e := range where(r.Obsolete, func(e *entry) bool { return !e.Spared }) {
		outlook.Add(e.Before, nil)
	}
	return outlook, nil
}

// foresee sets each entry's After to what the cluster would make of it, and changes nothing. What the
// cluster could judge only after other work, which the pipeline may yet do, is worked out here.
func (r *release) foresee(ctx context.Context) (*compare.Outlook, error) {
	var faults sync.Map
	_ = each(r.Entries, func(e *entry) (err error) {
		if e.After, err = r.Client.Preview(ctx, e.Object, e.Before); err != nil {
			faults.Store(e, err)
		}
		return nil
	})
	outlook := new(compare.Outlook)
	var errs []error
	for _, e := range r.Entries {
		fault, failed := faults.Load(e)
		if !failed {
			continue
		}
		if errs, e.After = append(errs, r.excuse(e, fault.(error), outlook)), e.Object; e.Before != nil {
			e.After = compare.Merged(e.Before, r.previous[e.address()], e.Object)
		}
	}
	return outlook, combine(errs)
}

// excuse returns the error of an entry's dry run, unless the real one may yet succeed.
func (r *release) excuse(e *entry, err error, outlook *compare.Outlook) error {
	const unchecked = ", so Berth compared without the cluster's check"
	_, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case r.definesKindOf(e), r.env.Looking && errors.Is(err, cluster.ErrNoSuchKind):
		outlook.Doubt("the kind " + e.Object.GetKind() + " is yet to be defined" + unchecked)
	case cluster.IsMissingNamespace(err):
		r.env.Logf("Warning: only the fields of %s are checked, since its namespace does not exist yet", r.Client.Name(e.Object))
		outlook.Doubt("the namespace " + e.Object.GetNamespace() + " does not exist yet" + unchecked)
	case r.env.Looking && answered && manifest.HasPlaceholder(e.Object):
		outlook.Doubt(compare.Unknowns)
		outlook.Doubt("the cluster takes no placeholder in " + r.Client.Name(e.Object) + unchecked)
	case cluster.IsImmutable(err):
		r.env.Logf("Warning: %v", err)
		outlook.Warnings = append(outlook.Warnings, err.Error())
	case r.env.Looking && cluster.IsDenied(err):
		outlook.Doubt("the account may not make a dry run" + unchecked)
	default:
		return err
	}
	return nil
}
