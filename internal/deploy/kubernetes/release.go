package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/infra"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

// release applies objects to a target, and records each before it changes it.
//
// The ledger is its only checkpoint: a call that is picked up again finds its own revision there,
// whether or not its folder survived, and no Secret is ever written to that folder.
type release struct {
	infra.Target
	*record
	env      *step.Env
	revision ledger.Revision
}

// openRelease locks the target, and returns the release that this call began, or else a new one of
// the objects that prepare returns.
func openRelease(ctx context.Context, env *step.Env, t infra.Target, prepare func() (service.Rendering, error)) (*release, error) {
	key := t.Key(keyKind, env.Place)
	r := &release{Target: t, env: env, revision: env.NewRevision(key, "release")}
	recorded, err := env.RunRevisions(ctx, env.Run)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(recorded, func(other ledger.Revision) bool { return other.ID == r.revision.ID }); i >= 0 {
		if r.revision = recorded[i]; r.revision.Key != key {
			return nil, fmt.Errorf("this step began on %s, but the kubeconfig now leads to %s", r.revision.Key.Address, key.Address)
		}
		env.Logf("Picking up the release where it was interrupted")
		r.record, err = loadRecord(ctx, env, r.revision)
	} else {
		r.record, err = newRecord(prepare)
	}
	if err != nil {
		return nil, err
	}
	return r, env.Lock(ctx, key, step.ForStage)
}

func newRecord(prepare func() (service.Rendering, error)) (*record, error) {
	rendered, err := prepare()
	r := &record{Hidden: rendered.Hidden}
	for _, o := range rendered.Objects {
		r.Entries = append(r.Entries, &entry{Object: o})
	}
	return r, err
}

func (r *release) save(ctx context.Context) error {
	return r.record.save(ctx, r.env, r.revision, r.Client.Server)
}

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
	if err := r.survey(ctx, foundation); err != nil {
		return err
	}
	for _, e := range r.Entries {
		if slices.ContainsFunc(foundation, e.needs) {
			late = append(late, e)
		} else {
			early = append(early, e)
		}
	}
	if err := r.vet(ctx, early, dryRun); err != nil {
		return err
	}
	if err := r.send(ctx, foundation); err != nil {
		return err
	}
	if err := each(late, func(e *entry) error { return r.Client.AwaitKind(ctx, e.Object) }); err != nil {
		return err
	}
	if err := r.vet(ctx, late, dryRun); err != nil {
		return err
	}
	if err := r.survey(ctx, rest); err != nil {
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
	if !dryRun || len(entries) == 0 {
		return nil
	}
	if err := each(entries, func(e *entry) error { return r.Client.DryRun(ctx, e.Object) }); err != nil {
		return err
	}
	r.env.Logf("Dry run passed for %s", count(len(entries), "object"))
	return nil
}

// survey reads what is live, for the entries that the release has not touched.
func (r *release) survey(ctx context.Context, entries []*entry) error {
	return each(entries, func(e *entry) error {
		if e.Begun && (e.Before != nil || e.After != nil) {
			return nil
		}
		live, err := r.Client.Get(ctx, e.Object)
		if err != nil {
			return err
		}
		// An interrupted call meant to create the object. Unless it did, this one is somebody else's.
		if !e.Begun || live != nil && !cluster.WasApplied(live) {
			e.Before = live
		}
		return service.HideSecrets(ctx, r.env, live)
	})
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
		errs := concurrently(batch, func(e *entry) error { return r.applyOne(ctx, e) })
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
	e.After, err = r.Client.Apply(ctx, e.Object)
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

// workloads returns the live form of the workloads to wait for.
func (r *release) workloads() []*manifest.Object {
	var workloads []*manifest.Object
	for _, e := range r.Entries {
		if manifest.IsManaged(e.Object) {
			workloads = append(workloads, e.After)
		}
	}
	return workloads
}

// succeed records that the release did all it had to, so that it becomes good if its stage succeeds.
func (r *release) succeed(ctx context.Context) error {
	r.revision.Succeeded = true
	return r.save(ctx)
}
