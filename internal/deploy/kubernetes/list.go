package kubernetes

import (
	"context"
	"slices"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

type kind struct{ apiVersion, name string }

var (
	workloadKinds = []kind{{"apps/v1", "Deployment"}, {"apps/v1", "StatefulSet"}, {"apps/v1", "DaemonSet"}, {"batch/v1", "CronJob"}}
	podKind       = kind{"v1", "Pod"}
	scalerKind    = kind{"autoscaling/v2", manifest.HorizontalPodAutoscaler}
	budgetKind    = kind{"policy/v1", "PodDisruptionBudget"}
)

// listBeside returns what the account may see of some kinds, in the namespaces of some objects.
func listBeside(ctx context.Context, client *cluster.Client, objects []*manifest.Object, kinds ...kind) ([]*manifest.Object, error) {
	var namespaces []string
	for _, o := range objects {
		namespaces = append(namespaces, o.GetNamespace())
	}
	var all []*manifest.Object
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		for _, k := range kinds {
			found, err := client.ListIfAllowed(ctx, k.apiVersion, k.name, namespace, "")
			if err != nil {
				return nil, err
			}
			all = append(all, found...)
		}
	}
	return all, nil
}

// isScaled reports whether any of some objects is an autoscaler of the workload.
func isScaled(workload *manifest.Object, among []*manifest.Object) bool {
	return slices.ContainsFunc(among, func(o *manifest.Object) bool { return manifest.Scales(o, workload) })
}
