// Package kubernetes deploys manifests to a cluster, and puts back what a failed release changed.
//
// Its sub-packages know nothing of the ledger: service and manifest turn files into objects, infra
// and cluster reach the API server, rollout waits for workloads, compare finds differences, and
// removal takes a release away. This package joins them into steps.
//
// A strategy is a step that shapes the entries of a release, which records each object before
// it changes it. All strategies share that record, and one rollback.
package kubernetes

import (
	"context"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
	"github.com/berth-cd/berth/internal/step"
)

const (
	deploymentType = "Kubernetes"
	// keyKind is that of the history of releases.
	keyKind = "kubernetes"

	rollingUndo   = "K8sRollingRollback"
	canaryUndo    = "K8sCanaryDelete"
	blueGreenUndo = "K8sBGSwapServices"
)

// Steps returns the step types of the Kubernetes target.
func Steps() []step.Definition {
	return []step.Definition{
		define(deployRolling, previewRolling, nil, step.Traits{Type: "K8sRollingDeploy", Undo: rollingUndo,
			Summary: "Applies the service's manifests, and waits until its workloads are steady"}),
		define(rollBack, nil, nil, step.Traits{Type: rollingUndo,
			Summary: "Puts back the objects that K8sRollingDeploy changed or pruned, and deletes those it created"}),

		define(deployCanary, previewCanary, nil, step.Traits{Type: "K8sCanaryDeploy", Undo: canaryUndo,
			Summary: "Runs a small copy of the workload, from the new manifests, beside the stable one"}),
		define(deleteCanary, nil, nil, step.Traits{Type: canaryUndo, AlsoForward: true,
			Summary: "Deletes the canary and, in a rollback, puts back what else K8sCanaryDeploy changed"}),

		define(deployBlueGreen, previewBlueGreen, nil, step.Traits{Type: "K8sBlueGreenDeploy", Undo: blueGreenUndo,
			Summary: "Deploys the workload in the colour that has no traffic, behind the stage Service"}),
		define(swapServices, nil, nil, step.Traits{Type: blueGreenUndo, Undo: blueGreenUndo, AlsoForward: true,
			Summary: "Gives the traffic to the other colour or, in a rollback, undoes the blue-green steps"}),
		define(scaleDownIdle, nil, nil, step.Traits{Type: "K8sBlueGreenStageScaleDown", Undo: blueGreenUndo,
			Summary: "Scales the colour that has no traffic to zero"}),

		define(applyFiles, previewApply, checkApply, step.Traits{Type: "K8sApply",
			Summary: "Applies chosen manifests outside the release, and waits for their workloads and Jobs"}),
		define(deleteResources, previewDelete, nil, step.Traits{Type: "K8sDelete",
			Summary: "Deletes named objects, those of some manifests, or the whole release"}),
		define(scale, previewScale, nil, step.Traits{Type: "K8sScale",
			Summary: "Sets the number of a workload's pods"}),
		define(patch, previewPatch, checkPatch, step.Traits{Type: "K8sPatch",
			Summary: "Patches one live object"}),
		define(dryRun, nil, nil, step.Traits{Type: "K8sDryRun", OutputsAs: "k8s",
			Summary: "Renders the service's manifests and has the cluster check them, changing nothing"}),
		define(diff, nil, nil, step.Traits{Type: "K8sDiff", OutputsAs: "k8s",
			Summary: "Shows how the service's manifests differ from what is live, changing nothing"}),
	}
}

func define[S any](
	run func(context.Context, *step.Env, S) (step.Outcome, error), preview func(context.Context, *step.Env, S) (step.Preview, error),
	check func(step.Checker, S), traits step.Traits,
) step.Definition {
	traits.Timeout, traits.Deploys = step.DefaultTimeout, []string{deploymentType}
	return step.Type[S]{Traits: traits, Check: check, Run: run, Preview: preview}.Define()
}

// Deployment returns the deployment type Kubernetes.
func Deployment() step.Deployment {
	return step.Deployment{Type: deploymentType, FileNames: []string{service.NumberRoot}, Schema: step.SchemaOf(service.Check)}
}
