// Package manifest turns templates and values into Kubernetes objects.
//
// Rendered text may hold secrets, so errors give a place and a cause but never quote a value.
package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Object is a Kubernetes object of any kind.
type Object = unstructured.Unstructured

// Kinds, qualified by their API group, as KindOf returns them.
const (
	Namespace                = "Namespace"
	ConfigMap                = "ConfigMap"
	Service                  = "Service"
	Secret                   = "Secret"
	Account                  = "ServiceAccount"
	Claim                    = "PersistentVolumeClaim"
	Volume                   = "PersistentVolume"
	CustomResourceDefinition = "CustomResourceDefinition.apiextensions.k8s.io"
	Deployment               = "Deployment.apps"
	StatefulSet              = "StatefulSet.apps"
	DaemonSet                = "DaemonSet.apps"
	Job                      = "Job.batch"
)

// KindOf returns the object's kind with its API group, since groups may use the same name.
func KindOf(o *Object) string { return o.GroupVersionKind().GroupKind().String() }

// Address identifies an object within a cluster, whichever API version it is read in.
func Address(o *Object) string {
	if o.GetNamespace() == "" {
		return KindOf(o) + "/" + o.GetName()
	}
	return o.GetNamespace() + "/" + KindOf(o) + "/" + o.GetName()
}

// Text returns the string at a path of the object, or "".
func Text(o *Object, path ...string) string {
	text, _, _ := unstructured.NestedString(o.Object, path...)
	return text
}

// Set puts a value at a path of the object, and makes the maps on the way.
func Set(o *Object, value any, path ...string) error {
	// A key with nothing under it is null, which SetNestedField cannot descend into.
	for depth := 1; depth < len(path); depth++ {
		if field, found, _ := unstructured.NestedFieldNoCopy(o.Object, path[:depth]...); found && field == nil {
			unstructured.RemoveNestedField(o.Object, path[:depth]...)
		}
	}
	if unstructured.SetNestedField(o.Object, value, path...) != nil {
		return fmt.Errorf("%s %s: %s, and each key above it, must be a map", o.GetKind(), o.GetName(), strings.Join(path[:len(path)-1], "."))
	}
	return nil
}

// mapAt returns the very map at a path, or nil.
func mapAt(fields map[string]any, path ...string) map[string]any {
	for _, key := range path {
		fields, _ = fields[key].(map[string]any)
	}
	return fields
}

// IsVersioned reports whether the object is configuration of which each release may have its own.
func IsVersioned(o *Object) bool {
	return IsConfiguration(o) && !IsMarked(o, SkipVersioning) && !IsMarked(o, DirectApply)
}

// IsConfiguration reports whether the object is a ConfigMap or a Secret.
func IsConfiguration(o *Object) bool { return KindOf(o) == ConfigMap || KindOf(o) == Secret }

// HoldsData reports whether deleting the object may destroy data.
func HoldsData(o *Object) bool {
	switch KindOf(o) {
	case Claim, Volume, Namespace, CustomResourceDefinition:
		return true
	case StatefulSet:
		return Text(o, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
	}
	return false
}

// Defines reports whether o is the CustomResourceDefinition of another object's kind.
func Defines(o, other *Object) bool {
	return KindOf(o) == CustomResourceDefinition &&
		Text(o, "spec", "names", "kind")+"."+Text(o, "spec", "group") == KindOf(other)
}

// Tier is an object's place in the order of applying.
type Tier int

const (
	// Foundation is what other objects cannot exist without: namespaces and definitions of kinds.
	Foundation Tier = iota
	// Support is what pods may need when they start.
	Support
	// Workload is what runs pods. Workloads do not depend on each other.
	Workload
	// Extension is what sends the API server's own requests to a workload.
	Extension
)

// TierOf returns the object's tier.
func TierOf(o *Object) Tier {
	switch kind := KindOf(o); kind {
	case Namespace, CustomResourceDefinition:
		return Foundation
	case Deployment, StatefulSet, DaemonSet, "ReplicaSet.apps", Job, "CronJob.batch", "Pod":
		return Workload
	case "APIService.apiregistration.k8s.io":
		return Extension
	default:
		if strings.HasSuffix(kind, "WebhookConfiguration.admissionregistration.k8s.io") {
			return Extension
		}
		return Support
	}
}

// Sort orders objects by tier, and within a tier leaves them as written.
func Sort(objects []*Object) {
	slices.SortStableFunc(objects, CompareTiers)
}

// CompareTiers orders two objects as they are applied.
func CompareTiers(a, b *Object) int { return cmp.Compare(TierOf(a), TierOf(b)) }
