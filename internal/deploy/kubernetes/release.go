package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/infra"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/rollout"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

// release changes objects in a target, and records each before it changes it.
//
// The ledger is its only checkpoint: a call that is picked up again finds its own revision there,
// whether or not its folder survived, and no Secret is ever written to that folder.
type release struct {
	infra.Target
	*record
	env *step.Env
	// revision has no ID in a step that leaves none.
	revision revision
	// all is what came before the revision under the release's name, and history the service's part in that.
	all, history history

	// looking says that the release is only compared with what is live. Previous then has, by address, the forms last applied.
	looking  bool
	previous map[string]*manifest.Object
	// unrendered is as in service.Rendering.
	unrendered bool
}

// connect returns a release that has no objects yet, and records nothing.
func connect(ctx context.Context, env *step.Env) (*release, error) {
	t, err := infra.Connect(ctx, env)
	return &release{Target: t, record: new(record), env: env}, err
}

// lock is connect for a step that goes by the release's history.
func lock(ctx context.Context, env *step.Env) (*release, error) {
	r, err := connect(ctx, env)
	if err != nil {
		return nil, err
	}
	r.env.Logf("Release %s in namespace %s of %s", r.Release, r.Client.Namespace, r.Client.Server)
	r.all, err = lockHistory(ctx, env, r.key())
	r.history = r.all.ofService(env)
	return r, err
}

// openRelease returns the release that this call began, or else a new one that prepare fills.
func openRelease(ctx context.Context, env *step.Env, op operation, prepare func(*release) error) (*release, error) {
	r, err := lock(ctx, env)
	if err != nil {
		return nil, err
	}
	r.revision = r.newRevision(op)
	if i := slices.IndexFunc(r.history, func(other revision) bool { return other.ID == r.revision.ID }); i >= 0 {
		r.revision, r.history = r.history[i], r.history[:i]
		r.record, err = r.revision.load(ctx, env)
		return r, err
	}
	recorded, err := env.RunRevisions(ctx, env.Run)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(recorded, func(other ledger.Revision) bool { return other.ID == r.revision.ID }); i >= 0 {
		return nil, fmt.Errorf("this step began on %s, but the kubeconfig now leads to %s", recorded[i].Key.Address, r.key().Address)
	}
	if err := prepare(r); err != nil {
		return nil, err
	}
	r.revision.Cluster, err = r.Client.Identity(ctx)
	return r, err
}

func (r *release) newRevision(op operation) revision {
	return revision{r.env.NewRevision(r.key(), "release"), revisionConfig{Server: r.Client.Server, Operation: op, Service: r.env.Target.Service}}
}

// readHistory is for a step that only looks at the history, and so takes no lock.
func (r *release) readHistory(ctx context.Context) error { return r.readHistoryOf(ctx, r.key()) }

func (r *release) readHistoryOf(ctx context.Context, key ledger.Key) error {
	revisions, err := r.env.History(ctx, key)
	if err == nil {
		r.all, err = historyOf(revisions)
		r.history = r.all.ofService(r.env)
	}
	return err
}

func (r *release) key() ledger.Key { return r.Key(keyKind, r.env.Place) }

// own returns what this run has done to the release and not undone.
func (r *release) own() history { return r.history.standing().ofRun(r.env.Run) }

func (r *release) isForeign(live *manifest.Object) bool {
	return live != nil && manifest.Owner(live) != "" && manifest.Owner(live) != r.Release
}

func (r *release) namespaceOf(o *manifest.Object) string {
	return cmp.Or(o.GetNamespace(), r.Client.Namespace)
}

func (r *release) save(ctx context.Context) error {
	if r.revision.ID == "" {
		return nil
	}
	return r.record.save(ctx, r.env, r.revision)
}

// deployKeys are the keys of every step that deploys the service's manifests.
type deployKeys struct {
	step.Common
	applyKeys
	OnDataLoss string `json:"onDataLoss,omitempty" enum:"ask,allow" doc:"Whether the rollback asks before it deletes what holds data; by default it does."`
}

// deploy applies the entries, waits for them, and deletes what is obsolete. Its outcome has further outputs.
func (r *release) deploy(ctx context.Context, keys deployKeys, outputs map[string]any) (step.Outcome, error) {
	r.revision.Guard.AllowDataLoss = keys.OnDataLoss == "allow"
	if err := r.apply(ctx, !keys.SkipDryRun); err != nil {
		return step.Outcome{}, err
	}
	if err := r.wait(ctx, r.workloads()...); err != nil {
		return step.Outcome{}, err
	}
	if err := r.prune(ctx); err != nil {
		return step.Outcome{}, err
	}
	// The release may have made its own namespace.
	if r.revision.Cluster.Namespace == "" {
		r.revision.Cluster.Namespace = r.namespaceUID()
	}
	outputs["releaseName"], outputs["releaseNumber"] = r.Release, r.revision.Number
	return step.Outcome{Summary: r.summary(r.workloads()), Outputs: outputs}, r.succeed(ctx)
}

func (r *release) namespaceUID() types.UID {
	for _, e := range r.Entries {
		if manifest.KindOf(e.Object) == manifest.Namespace && e.Object.GetName() == r.Client.Namespace {
			return e.uid()
		}
	}
	return ""
}

// workloads returns the live form of the objects to wait for.
func (r *release) workloads() []*manifest.Object {
	var workloads []*manifest.Object
	for _, e := range r.Entries {
		if manifest.IsAwaited(e.Object) {
			workloads = append(workloads, e.After)
		}
	}
	return workloads
}

func (r *release) wait(ctx context.Context, workloads ...*manifest.Object) error {
	return rollout.Wait(ctx, r.Client, workloads, rollout.Options{Logf: r.env.Logf, Release: r.Release})
}

// succeed records that the release did all it had to, so that it becomes good if its stage succeeds.
func (r *release) succeed(ctx context.Context) error {
	r.revision.Succeeded = true
	return r.save(ctx)
}

func (r *release) summary(steady []*manifest.Object) string {
	summary := fmt.Sprintf("changed %d of %s", len(where(r.Entries, (*entry).changed)), count(len(r.Entries), "object"))
	if deleted := r.deleted(); len(deleted) > 0 {
		summary += "; deleted " + list(r.names(objectsOf(deleted)))
	}
	if len(steady) == 0 {
		return summary
	}
	return listAre(r.names(steady)) + " steady; " + summary
}

func (r *release) names(objects []*manifest.Object) []string {
	names := make([]string, len(objects))
	for i, o := range objects {
		names[i] = r.Client.Name(o)
	}
	return names
}

// stillHas reports whether an object that the release once applied is still there, and still the release's.
func (r *release) stillHas(live *manifest.Object, uid types.UID) bool {
	return live != nil && live.GetDeletionTimestamp() == nil && r.isOwn(live, uid) && !r.isForeign(live)
}

// isOwn is isSame that also knows an object which a rollback has made again.
func (r *release) isOwn(live *manifest.Object, uid types.UID) bool {
	return isSame(live, uid) || isMarkedFor(live, r.Release)
}

// isMarkedFor reports whether Berth has applied a live object for a release of that name.
func isMarkedFor(live *manifest.Object, release string) bool {
	return cluster.WasApplied(live) && manifest.Annotation(live, manifest.ReleaseLabel) == release
}

// isSame reports whether a live object is the one with a UID, and not a namesake. If the UID was
// never learnt, it must at least be one that Berth applied.
func isSame(live *manifest.Object, uid types.UID) bool {
	if uid == "" {
		return cluster.WasApplied(live)
	}
	return live.GetUID() == uid
}
