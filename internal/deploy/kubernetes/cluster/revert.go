package cluster

import (
	"context"
	"maps"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// Differs reports whether two readings of a live object differ in anything that can be applied.
func Differs(a, b *manifest.Object) bool { return !reflect.DeepEqual(content(a), content(b)) }

// Revert undoes the difference between two readings of a live object, and leaves its other fields as
// they are now. Applying an old manifest cannot do that: it keeps the defaults that the change
// brought with it, and clears the fields that the change took from another owner.
func (c *Client) Revert(ctx context.Context, before, after *manifest.Object) (*manifest.Object, error) {
	if _, err := c.mergePatch(ctx, before, difference(content(after), content(before))); err != nil {
		return nil, err
	}
	// That patch now owns what it set, which would stop later releases from removing those fields.
	owners := metadataOf(before)["managedFields"]
	if owners == nil {
		owners = []any{map[string]any{}} // the API's way to say none
	}
	return c.mergePatch(ctx, before, map[string]any{"metadata": map[string]any{"managedFields": owners}})
}

// Merge changes the very object that was read by a JSON merge patch.
func (c *Client) Merge(ctx context.Context, live *manifest.Object, patch map[string]any) (*manifest.Object, error) {
	return c.mergePatch(ctx, live, runtime.DeepCopyJSON(patch))
}

// mergePatch fails if the object has been replaced, because a UID cannot change.
func (c *Client) mergePatch(ctx context.Context, o *manifest.Object, patch map[string]any) (*manifest.Object, error) {
	(&manifest.Object{Object: patch}).SetUID(o.GetUID())
	return c.patch(ctx, o, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager})
}

// Form returns what of a live object a person would write: enough to make it again.
func Form(live *manifest.Object) *manifest.Object {
	form := (&manifest.Object{Object: content(live)}).DeepCopy()
	metadata := metadataOf(form)
	for _, key := range []string{"uid", "creationTimestamp"} {
		delete(metadata, key)
	}
	for _, key := range []string{lastApplied, "deployment.kubernetes.io/revision"} {
		unstructured.RemoveNestedField(metadata, "annotations", key)
	}
	maps.DeleteFunc(metadata, func(_ string, value any) bool { return reflect.DeepEqual(value, map[string]any{}) })
	return form
}

// content is an object without its status and the server's own bookkeeping.
func content(o *manifest.Object) map[string]any {
	fields, metadata := maps.Clone(o.Object), maps.Clone(metadataOf(o))
	for _, key := range []string{"resourceVersion", "generation", "managedFields", "deletionTimestamp", "deletionGracePeriodSeconds"} {
		delete(metadata, key)
	}
	// With these always maps, a difference names single keys and spares those that others have added.
	for _, key := range []string{"labels", "annotations"} {
		if metadata[key] == nil {
			metadata[key] = map[string]any{}
		}
	}
	fields["metadata"] = metadata
	delete(fields, "status")
	return fields
}

func metadataOf(o *manifest.Object) map[string]any {
	metadata, _ := o.Object["metadata"].(map[string]any)
	return metadata
}

// Change returns the JSON merge patch that leads from one reading of a live object to another.
func Change(before, after *manifest.Object) map[string]any {
	return difference(content(before), content(after))
}

// difference returns the JSON merge patch that turns from into to.
func difference(from, to map[string]any) map[string]any {
	patch := map[string]any{}
	for key := range from {
		if _, kept := to[key]; !kept {
			patch[key] = nil
		}
	}
	for key, want := range to {
		haveMap, haveIsMap := from[key].(map[string]any)
		wantMap, wantIsMap := want.(map[string]any)
		switch {
		case reflect.DeepEqual(from[key], want):
		case haveIsMap && wantIsMap:
			patch[key] = difference(haveMap, wantMap)
		default:
			patch[key] = want
		}
	}
	return patch
}
