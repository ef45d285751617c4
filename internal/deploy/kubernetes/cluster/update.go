package cluster

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/csaupgrade"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

const (
	// lastApplied is where client-side kubectl, and so Harness, keeps the manifest that it applied.
	lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
	// replicasManager holds on to a replica count that a manifest no longer states.
	replicasManager = FieldManager + "-replicas"
)

// Update is Apply for an object that may be live, as a recent reading of it or nil tells. It first
// deals with what server-side apply alone gets wrong: the fields that client-side kubectl set would
// never be removed, a replica count that is no longer stated would fall to 1, and the defaults of a
// rolling update would forbid the strategy Recreate.
func (c *Client) Update(ctx context.Context, form, live *manifest.Object) (*manifest.Object, error) {
	if live != nil && (len(clientSideManagers(live)) > 0 || dropsReplicas(form, live) || turnsToRecreate(form, live)) {
		if err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return c.clearWay(ctx, form) }); err != nil {
			return nil, err
		}
	}
	return c.Apply(ctx, form)
}

func (c *Client) clearWay(ctx context.Context, form *manifest.Object) error {
	live, err := c.Get(ctx, form)
	if live == nil {
		return err
	}
	if live, err = c.adopt(ctx, live); err != nil {
		return err
	}
	if dropsReplicas(form, live) {
		held := manifest.Identity(live)
		held.SetResourceVersion(live.GetResourceVersion())
		held.Object["spec"] = map[string]any{"replicas": specOf(live)["replicas"]}
		if _, err := c.patch(ctx, held, types.ApplyPatchType, held.Object, metav1.PatchOptions{FieldManager: replicasManager}); err != nil {
			return err
		}
	}
	if turnsToRecreate(form, live) {
		_, err = c.mergePatch(ctx, live, map[string]any{"spec": map[string]any{"strategy": recreate()}})
	}
	return err
}

// adopt makes Berth the owner of the fields that client-side kubectl set.
func (c *Client) adopt(ctx context.Context, live *manifest.Object) (*manifest.Object, error) {
	patch, err := csaupgrade.UpgradeManagedFieldsPatch(live, clientSideManagers(live), FieldManager)
	if err != nil || patch == nil {
		return live, err
	}
	return c.Patch(ctx, live, types.JSONPatchType, patch)
}

// clientSideManagers goes by who wrote the annotation, since the name differs among versions of kubectl.
func clientSideManagers(live *manifest.Object) sets.Set[string] {
	names := sets.New[string]()
	for _, owner := range ownersOf(live, metav1.ManagedFieldsOperationUpdate, "metadata", "annotations", lastApplied) {
		names.Insert(owner.Manager)
	}
	return names
}

func ownersOf(live *manifest.Object, operation metav1.ManagedFieldsOperationType, path ...any) []metav1.ManagedFieldsEntry {
	return csaupgrade.FindFieldsOwners(live.GetManagedFields(), operation, fieldpath.NewSet(fieldpath.MakePathOrDie(path...)))
}

func dropsReplicas(form, live *manifest.Object) bool {
	if _, stated := manifest.Replicas(form); stated || !manifest.HasReplicas(form) {
		return false
	}
	return slices.ContainsFunc(ownersOf(live, metav1.ManagedFieldsOperationApply, "spec", "replicas"), isBerth)
}

func turnsToRecreate(form, live *manifest.Object) bool {
	strategy := func(o *manifest.Object) string { return manifest.Text(o, "spec", "strategy", "type") }
	return manifest.KindOf(form) == manifest.Deployment && strategy(form) == "Recreate" && strategy(live) != "Recreate"
}

func recreate() map[string]any { return map[string]any{"type": "Recreate", "rollingUpdate": nil} }

func specOf(o *manifest.Object) map[string]any {
	spec, _ := o.Object["spec"].(map[string]any)
	return spec
}

// Preview returns what Update would make of an object, or its error, and changes nothing.
func (c *Client) Preview(ctx context.Context, form, live *manifest.Object) (*manifest.Object, error) {
	dryRun := []string{metav1.DryRunAll}
	if live == nil {
		return c.apply(ctx, form, dryRun)
	}
	form = form.DeepCopy()
	if _, stated := manifest.Replicas(form); !stated && manifest.HasReplicas(form) {
		count, _ := manifest.Replicas(live)
		if err := manifest.SetReplicas(form, count); err != nil {
			return nil, err
		}
	}
	var previous manifest.Object
	if len(clientSideManagers(live)) > 0 {
		// An annotation that is not JSON names nothing to remove.
		_ = json.Unmarshal([]byte(manifest.Annotation(live, lastApplied)), &previous.Object)
	}
	if previous.Object == nil && !turnsToRecreate(form, live) {
		return c.apply(ctx, form, dryRun)
	}
	// A dry run cannot have the way cleared for it, so it is the patch that has the same effect.
	if turnsToRecreate(form, live) {
		specOf(form)["strategy"] = recreate()
	}
	for _, key := range []string{"namespace", "creationTimestamp", "resourceVersion", "uid"} {
		delete(metadataOf(&previous), key)
	}
	return c.patch(ctx, form, types.MergePatchType, withRemovals(previous.Object, form.Object), metav1.PatchOptions{
		FieldManager: FieldManager, DryRun: dryRun, FieldValidation: metav1.FieldValidationStrict,
	})
}

// PreviewPatch returns what Patch would make of an object, and changes nothing.
func (c *Client) PreviewPatch(ctx context.Context, o *manifest.Object, kind types.PatchType, patch []byte) (*manifest.Object, error) {
	return c.request(ctx, o, func(ctx context.Context, api dynamic.ResourceInterface) (*manifest.Object, error) {
		options := metav1.PatchOptions{FieldManager: FieldManager, FieldValidation: metav1.FieldValidationStrict, DryRun: []string{metav1.DryRunAll}}
		return api.Patch(ctx, o.GetName(), kind, patch, options)
	})
}

// withRemovals returns the JSON merge patch that sets all of next, and removes what only previous has.
func withRemovals(previous, next map[string]any) map[string]any {
	patch := map[string]any{}
	maps.Copy(patch, next)
	for key, old := range previous {
		oldMap, wasMap := old.(map[string]any)
		nextMap, isMap := next[key].(map[string]any)
		switch {
		case wasMap && (isMap || next[key] == nil && (key == "annotations" || key == "labels")):
			patch[key] = withRemovals(oldMap, nextMap)
		case next[key] == nil:
			patch[key] = nil
		}
	}
	return patch
}
