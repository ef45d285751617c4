package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
)

type pruningKeys struct {
	PruningEnabled bool `json:"pruningEnabled,omitempty" doc:"Deletes the objects that earlier releases had and this one has not."`
}

// retireNumbered lists the numbered ConfigMaps and Secrets of earlier releases as obsolete. Those
// of the last good release are spared, for the pods that are still stopping and for a way back by hand.
func (r *release) retireNumbered(ctx context.Context) error {
	_, since := r.history.standing().deployments().cutAtGood()
	records, err := since.load(ctx, r.env)
	for i, earlier := range records {
		for _, e := range earlier.Entries {
			if e.Role == numbered && e.Begun {
				r.retire(e, since[i].isGoodRelease())
			}
		}
		for _, e := range earlier.Obsolete {
			if e.Role == numbered && !e.Begun {
				r.retire(e, false)
			}
		}
	}
	return err
}

// retireDropped lists as obsolete what some releases had and neither this one nor any of the kept ones has.
// Of a release that never became good, only what it created counts.
func (r *release) retireDropped(ctx context.Context, from, kept history) error {
	records, err := slices.Concat(from, kept).load(ctx, r.env)
	if err != nil {
		return err
	}
	for i, earlier := range slices.Backward(records[:len(from)]) {
		for _, e := range earlier.Entries {
			counts := e.Begun && e.Role != numbered && e.Role != canary && (from[i].Succeeded || e.Before == nil)
			if counts && !slices.ContainsFunc(records[len(from):], func(other *record) bool { return other.has(e.address()) }) {
				r.retire(e, false)
			}
		}
	}
	return nil
}

func (r *release) retire(e *entry, spared bool) {
	if !r.has(e.address()) && !slices.ContainsFunc(r.Obsolete, func(other *entry) bool { return other.address() == e.address() }) {
		r.Obsolete = append(r.Obsolete, &entry{Object: e.Object, Role: e.Role, UID: e.uid(), Spared: spared})
	}
}

// prune deletes the obsolete objects that nothing speaks for, workloads first.
func (r *release) prune(ctx context.Context) error {
	if err := r.surveyObsolete(ctx); err != nil {
		return err
	}
	doomed := where(r.Obsolete, func(e *entry) bool { return !e.Spared })
	if len(doomed) == 0 {
		return nil
	}
	for _, e := range doomed {
		e.Begun = true
	}
	if err := r.save(ctx); err != nil {
		return err
	}
	slices.SortStableFunc(doomed, func(a, b *entry) int { return manifest.CompareTiers(b.Object, a.Object) })
	var errs []error
	for _, e := range doomed {
		err := r.Client.Delete(ctx, e.Before)
		switch e.Begun = !cluster.IsRefusal(err); {
		case err == nil:
			r.env.Logf("%s deleted", r.Client.Name(e.Object))
		case e.Role == numbered && !e.Begun:
			r.env.Logf("Warning: cannot delete the old %v", err)
		default:
			errs = append(errs, fmt.Errorf("cannot prune %w", err))
		}
	}
	return errors.Join(combine(errs), r.save(ctx))
}

// surveyObsolete forgets the obsolete objects that are no longer the release's, and spares those that must stay.
func (r *release) surveyObsolete(ctx context.Context) error {
	unread := where(r.Obsolete, func(e *entry) bool { return !e.Begun && !e.Spared })
	err := each(unread, func(e *entry) (err error) {
		if e.Before, err = r.Client.Get(ctx, e.Object); err != nil {
			return err
		}
		return service.HideSecrets(ctx, r.env, e.Before)
	})
	if err != nil {
		return err
	}
	r.Obsolete = where(r.Obsolete, func(e *entry) bool { return !slices.Contains(unread, e) || r.stillHas(e.Before, e.UID) })
	unread = where(unread, func(e *entry) bool { return slices.Contains(r.Obsolete, e) })
	references, err := r.lastingReferences(ctx, unread)
	if err != nil {
		return err
	}
	for _, e := range unread {
		reason := reasonToSpare(e, references)
		if e.Spared = reason != ""; e.Spared {
			r.env.Logf("%s is no longer in the manifests, but stays: %s", r.Client.Name(e.Object), reason)
		}
	}
	return nil
}

// lastingReferences returns the references to configuration that will outlast the pruning of some entries.
func (r *release) lastingReferences(ctx context.Context, pruned []*entry) ([]manifest.Reference, error) {
	configuration := where(objectsOf(pruned), manifest.IsConfiguration)
	live, err := listBeside(ctx, r.Client, configuration, append(slices.Clone(workloadKinds), podKind)...)
	lasting := where(live, func(o *manifest.Object) bool {
		goes := func(e *entry) bool { return isPartOf(o, e.Before) && reasonToSpare(e, nil) == "" }
		return !hasEnded(o) && !slices.ContainsFunc(pruned, goes)
	})
	if r.looking {
		// By then, the entries will have taken the place of what is live.
		lasting = append(where(lasting, func(o *manifest.Object) bool {
			return !slices.ContainsFunc(r.Entries, func(e *entry) bool { return e.Before != nil && isPartOf(o, e.Before) })
		}), objectsOf(r.Entries)...)
	}
	return manifest.References(lasting), err
}

// hasEnded reports whether an object is being deleted, or is a pod that has finished.
func hasEnded(live *manifest.Object) bool {
	phase := manifest.Text(live, "status", "phase")
	return live.GetDeletionTimestamp() != nil || phase == "Succeeded" || phase == "Failed"
}

// isPartOf reports whether a live object is a workload itself, or one of its pods.
func isPartOf(o, workload *manifest.Object) bool {
	replicaSet := workload.GetName() + "-" + o.GetLabels()["pod-template-hash"]
	return o.GetUID() == workload.GetUID() || slices.ContainsFunc(o.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return owner.UID == workload.GetUID() || manifest.KindOf(workload) == manifest.Deployment && owner.Name == replicaSet
	})
}

func reasonToSpare(e *entry, references []manifest.Reference) string {
	marked := func(annotation string) bool {
		return manifest.IsMarked(e.Object, annotation) || manifest.IsMarked(e.Before, annotation)
	}
	switch {
	case marked(manifest.SkipPruning):
		return "it is marked " + manifest.SkipPruning
	case marked(manifest.DirectApply):
		return "it is marked " + manifest.DirectApply
	case manifest.HoldsData(e.Before):
		return "it may hold data; delete it with K8sDelete"
	case slices.ContainsFunc(references, func(reference manifest.Reference) bool { return reference.IsTo(e.Object) }):
		return "a workload or a pod still uses it"
	}
	return ""
}
