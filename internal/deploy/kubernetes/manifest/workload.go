package manifest

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// HorizontalPodAutoscaler is the kind, without its group, of Kubernetes' own autoscaler.
const HorizontalPodAutoscaler = "HorizontalPodAutoscaler"

// IsManaged reports whether the object is a workload whose pods are labelled and waited for.
func IsManaged(o *Object) bool {
	return slices.Contains([]string{Deployment, StatefulSet, DaemonSet}, KindOf(o)) && !IsMarked(o, DirectApply)
}

// IsAwaited reports whether a release waits for the object once it has applied it.
func IsAwaited(o *Object) bool { return IsManaged(o) || KindOf(o) == Job && !IsMarked(o, DirectApply) }

// HasReplicas reports whether the object is of a kind that runs a chosen number of pods.
func HasReplicas(o *Object) bool { return KindOf(o) == Deployment || KindOf(o) == StatefulSet }

// PodLabel returns a label of a workload's pod template, or "".
func PodLabel(o *Object, key string) string {
	return Text(o, "spec", "template", "metadata", "labels", key)
}

// LabelPods adds a label to the pod template of a workload.
func LabelPods(o *Object, key, value string) error {
	return Set(o, value, "spec", "template", "metadata", "labels", key)
}

// SelectorLabel returns what the selector of a workload or a disruption budget asks of a label, or "".
func SelectorLabel(o *Object, key string) string {
	return Text(o, "spec", "selector", "matchLabels", key)
}

// Select narrows the selector of a workload or a disruption budget to pods with a label.
func Select(o *Object, key, value string) error {
	return Set(o, value, "spec", "selector", "matchLabels", key)
}

// Replicas returns the number of pods that a workload asks for. A nil workload states none.
func Replicas(o *Object) (count int64, stated bool) {
	if o == nil {
		return 0, false
	}
	// One that is no number counts as stated, so that it reaches the API server and is refused there.
	written := mapAt(o.Object, "spec")["replicas"]
	count, _ = written.(int64)
	return count, written != nil
}

// Available returns the number of a live workload's pods that serve. A nil workload has none.
func Available(live *Object) int64 {
	if live == nil {
		return 0
	}
	count, _, _ := unstructured.NestedInt64(live.Object, "status", "availableReplicas")
	return count
}

// SetReplicas states the number of a workload's pods.
func SetReplicas(o *Object, count int64) error { return Set(o, count, "spec", "replicas") }

// OmitReplicas leaves the number of a workload's pods to others.
func OmitReplicas(o *Object) { unstructured.RemoveNestedField(o.Object, "spec", "replicas") }

// Scales reports whether o is an autoscaler of the workload: a HorizontalPodAutoscaler, or anything
// that names its target as that does.
func Scales(o, workload *Object) bool {
	kind := Text(o, "spec", "scaleTargetRef", "kind")
	return o.GetNamespace() == workload.GetNamespace() && Text(o, "spec", "scaleTargetRef", "name") == workload.GetName() &&
		(kind == workload.GetKind() || kind == "" && KindOf(workload) == Deployment)
}

// IsAutoscaled reports whether one of some objects sets the replicas of a workload that runs so many.
// Kubernetes' own autoscaler does not act on a workload at zero, as KEDA's does.
func IsAutoscaled(workload *Object, running int64, among []*Object) bool {
	return slices.ContainsFunc(among, func(o *Object) bool {
		return Scales(o, workload) && (running > 0 || o.GetKind() != HorizontalPodAutoscaler)
	})
}

// Budgets reports whether o is a PodDisruptionBudget of the workload's pods in particular.
func Budgets(o, workload *Object) bool {
	if KindOf(o) != "PodDisruptionBudget.policy" || o.GetNamespace() != workload.GetNamespace() {
		return false
	}
	var written metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(mapAt(o.Object, "spec", "selector"), &written) != nil {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(&written)
	pods, _, _ := unstructured.NestedStringMap(workload.Object, "spec", "template", "metadata", "labels")
	return err == nil && !selector.Empty() && selector.Matches(labels.Set(pods))
}

// ShedsClaims reports whether the object is a StatefulSet that deletes the volume claims of the pods that a scale-down removes.
func ShedsClaims(o *Object) bool {
	if o == nil || KindOf(o) != StatefulSet {
		return false
	}
	templates, _ := mapAt(o.Object, "spec")["volumeClaimTemplates"].([]any)
	return len(templates) > 0 && Text(o, "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled") == "Delete"
}
