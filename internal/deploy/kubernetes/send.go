package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
)

// apply sends the objects to the cluster. Namespaces and definitions go in a round of their own,
// because what needs them can be neither read nor tried out before they exist.
func (r *release) apply(ctx context.Context, dryRun bool) error {
	var foundation, rest, early, late []*entry
	for _, e := range r.Entries {
		if manifest.TierOf(e.Object) == manifest.Foundation {
			foundation = append(foundation, e)
		} else {
			rest = append(rest, e)
		}
	}
	if err := r.survey(ctx, r.Entries); err != nil {
		return err
	}
	for _, e := range r.Entries {
		if slices.ContainsFunc(foundation, e.needs) {
			late, e.surveyed = append(late, e), false
		} else {
			early = append(early, e)
		}
	}
	if err := r.vet(ctx, early, dryRun); err != nil {
		return err
	}
	if err := r.vetAhead(ctx, late, dryRun); err != nil {
		return err
	}
	if err := r.send(ctx, foundation); err != nil {
		return err
	}
	if err := each(late, func(e *entry) error { return r.Client.AwaitKind(ctx, e.Object) }); err != nil {
		return err
	}
	if err := r.survey(ctx, late); err != nil {
		return err
	}
	if err := r.vet(ctx, late, dryRun); err != nil {
		return err
	}
	return r.send(ctx, rest)
}

// needs reports whether the cluster cannot judge e until another entry is applied.
func (e *entry) needs(other *entry) bool {
	newNamespace := manifest.KindOf(other.Object) == manifest.Namespace && other.Before == nil
	return newNamespace && other.Object.GetName() == e.Object.GetNamespace() || manifest.Defines(other.Object, e.Object)
}

func (r *release) vet(ctx context.Context, entries []*entry, dryRun bool) error {
	entries = where(entries, func(e *entry) bool { return e.After == nil })
	if !dryRun || len(entries) == 0 {
		return nil
	}
	err := each(entries, func(e *entry) error {
		_, err := r.Client.Preview(ctx, e.Object, e.Before)
		return err
	})
	if err != nil {
		return err
	}
	r.env.Logf("Dry run passed for %s", count(len(entries), "object"))
	return nil
}

// vetAhead finds what the cluster can say against entries whose namespace is yet to be made: it reads
// an object's fields before it looks for that.
func (r *release) vetAhead(ctx context.Context, entries []*entry, dryRun bool) error {
	return each(entries, func(e *entry) error {
		if !dryRun || e.Begun || r.definesKindOf(e) {
			return nil
		}
		if _, err := r.Client.Preview(ctx, e.Object, nil); !cluster.IsMissingNamespace(err) && !apierrors.IsForbidden(err) {
			return err
		}
		return nil
	})
}

func (r *release) definesKindOf(e *entry) bool {
	return slices.ContainsFunc(r.Entries, func(other *entry) bool { return manifest.Defines(other.Object, e.Object) })
}

// survey reads what is live, for the entries that the release has not touched.
func (r *release) survey(ctx context.Context, entries []*entry) error {
	return each(entries, func(e *entry) error {
		if e.surveyed || e.Begun && (e.Before != nil || e.After != nil) {
			return nil
		}
		e.surveyed = true
		live, err := r.Client.Get(ctx, e.Object)
		if err != nil {
			return err
		}
		// An interrupted call meant to create the object. Unless it did, this one is somebody else's.
		if !e.Begun || live != nil && !cluster.WasApplied(live) {
			e.Before = live
		}
		if err := service.HideSecrets(ctx, r.env, live); err != nil {
			return err
		}
		return r.checkOwner(e.Object, live)
	})
}

// checkOwner refuses to change a live object that belongs to another release, unless its form lets releases share it.
func (r *release) checkOwner(form, live *manifest.Object) error {
	if !r.isForeign(live) || manifest.IsShared(form) {
		return nil
	}
	return fmt.Errorf("%s belongs to the release %q, not to %q; correct releaseName, or annotate the manifest with %s to share the object, "+
		"or hand it over with `kubectl annotate --overwrite -n %s %s/%s %s=%[3]s`",
		r.Client.Name(live), manifest.Owner(live), r.Release, manifest.DirectApply,
		r.namespaceOf(live), strings.ToLower(live.GetKind()), live.GetName(), manifest.ReleaseLabel)
}

// send records that the entries are about to change, applies them, and records what came of it.
func (r *release) send(ctx context.Context, entries []*entry) error {
	if len(entries) == 0 {
		return nil
	}
	// untouched ends up with the entries that are sure to be as they were.
	untouched := map[*entry]bool{}
	for _, e := range entries {
		untouched[e], e.Begun = !e.Begun, true
	}
	if err := r.save(ctx); err != nil {
		return err
	}
	var failure error
	for _, batch := range batches(entries) {
		errs := cluster.Concurrently(batch, func(e *entry) error { return r.applyOne(ctx, e) })
		for i, e := range batch {
			untouched[e] = untouched[e] && cluster.IsRefusal(errs[i])
			if errs[i] == nil {
				r.env.Logf("%s %s", r.Client.Name(e.Object), e.result())
			}
		}
		if failure = combine(errs); failure != nil {
			break
		}
	}
	for _, e := range entries {
		e.Begun = !untouched[e]
	}
	return errors.Join(failure, r.save(ctx))
}

func (r *release) applyOne(ctx context.Context, e *entry) error {
	if e.After != nil {
		return nil
	}
	var err error
	if e.Patch != nil {
		e.After, err = r.Client.Merge(ctx, e.Before, e.Patch)
	} else {
		e.After, err = r.Client.Update(ctx, e.Object, e.Before)
	}
	return err
}

func (e *entry) result() string {
	switch {
	case e.Before == nil:
		return "created"
	case e.changed():
		return "updated"
	}
	return "unchanged"
}

// batches groups the workloads, which may be applied together. Any other object may need the one before it.
func batches(entries []*entry) [][]*entry {
	isWorkload := func(e *entry) bool { return manifest.TierOf(e.Object) == manifest.Workload }
	var all [][]*entry
	for i, e := range entries {
		if i > 0 && isWorkload(e) && isWorkload(entries[i-1]) {
			all[len(all)-1] = append(all[len(all)-1], e)
		} else {
			all = append(all, []*entry{e})
		}
	}
	return all
}
