package cluster

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// WasScaled reports whether a live workload's replica count was set as an autoscaler sets it, and not by a manifest.
func WasScaled(live *manifest.Object) bool {
	return slices.ContainsFunc(ownersOf(live, metav1.ManagedFieldsOperationUpdate, "spec", "replicas"), func(owner metav1.ManagedFieldsEntry) bool {
		return owner.Subresource == "scale"
	})
}
