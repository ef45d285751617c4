package infra

import (
	"cmp"

	"github.com/berth-cd/berth/internal/step"
)

// Fields are those of a new project's infrastructure. The namespace is the one that the application names, or "".
func Fields(namespace string) []step.TargetField {
	return []step.TargetField{
		{Key: "namespace", Outputs: []string{"namespace", "namespace_name"}, Default: cmp.Or(namespace, "default")},
		{Key: "releaseName", Named: true},
		{
			Key: "kubeconfig", Outputs: []string{"kubeconfig", "kube_config", "kubeconfig_raw", "kube_config_raw", "kubeconfig_yaml"},
			Otherwise: "the release goes to this machine's current context",
		},
	}
}
