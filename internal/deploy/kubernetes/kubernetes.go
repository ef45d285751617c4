// Package kubernetes deploys manifests to a cluster, and puts back what a failed release changed.
//
// Its sub-packages know nothing of the ledger: manifest turns files into objects, cluster talks to
// the API server, and rollout waits for workloads. This package joins them into steps. A strategy
// is a step that shapes the rendered objects and hands them to a release, which records each object
// before it changes it.
package kubernetes

import (
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
	"github.com/berth-cd/berth/internal/step"
)

const (
	deploymentType = "Kubernetes"
	// keyKind is that of the history of releases.
	keyKind = "kubernetes"
)

// Steps returns the step types of the Kubernetes target.
func Steps() []step.Definition {
	return []step.Definition{
		step.Type[rollingSpec]{
			Traits: step.Traits{
				Type:    "K8sRollingDeploy",
				Summary: "Applies the service's manifests, and waits until its workloads are steady",
				Timeout: step.DefaultTimeout,
				Deploys: deploymentType,
				Undo:    "K8sRollingRollback",
			},
			Run: deployRolling,
		}.Define(),
		step.Type[rollbackSpec]{
			Traits: step.Traits{
				Type:    "K8sRollingRollback",
				Summary: "Puts back the objects that K8sRollingDeploy changed, and deletes those it created",
				Timeout: step.DefaultTimeout,
				Deploys: deploymentType,
			},
			Run: rollBack,
		}.Define(),
	}
}

// Deployment returns the deployment type Kubernetes.
func Deployment() step.Deployment {
	return step.Deployment{Type: deploymentType, FileNames: []string{service.NumberRoot}, Schema: step.SchemaOf(service.Check)}
}
