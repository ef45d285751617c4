package kubernetes

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth-cd/berth/internal/step"
)

const (
	blueGreenDeploy = "K8sBlueGreenDeploy"
	swap            = blueGreenUndo
	scaleDown       = "K8sBlueGreenStageScaleDown"
)

// promote is a blue-green release whose stage succeeds.
func (b *bench) promote(run, spec string, manifests ...string) {
	b.t.Helper()
	b.write(manifests...)
	b.succeeds(b.step(run, blueGreenDeploy, spec))
	b.succeeds(b.step(run, swap, ""))
	b.pass(run)
}

// expectColors checks what each Service selects, in the order of their names.
func (b *bench) expectColors(want string) {
	b.t.Helper()
	b.expect("services", `{.items[*].spec.selector.harness\.io/color}`, want)
}

func TestBlueGreenComesBackFromAScaleDown(t *testing.T) {
	b := newBench(t)
	b.versioning = numberedNames
	budget := object("policy/v1", "PodDisruptionBudget", "web", "spec: {maxUnavailable: 1, selector: {matchLabels: {app: Deployment} } }")
	manifests := func(image string, port int) []string {
		return []string{configured(image, "replicas: 1"), configMap("conf", ""), webService(port), autoscaler, budget}
	}
	b.promote("1", "", manifests("web:1", 80)...)
	b.expectColors("blue green")
	b.kubectl("scale", "deployment/web-blue", "--replicas=3")

	b.promote("2", "", manifests("web:2", 80)...)
	b.expect("deployment/web-green", "{.spec.replicas}", "3")
	b.expect("hpa/web-green", "{.spec.scaleTargetRef.name}", "web-green")

	b.write(manifests("web:3", 8080)...)
	for _, stepType := range []string{blueGreenDeploy, swap, scaleDown} {
		b.succeeds(b.step("3", stepType, ""))
	}
	b.expectColors("blue green")
	b.expectNames("hpa,pdb,configmaps", "web-blue web-blue conf-2 conf-3")
	b.expect("deployment/web-green", "{.spec.replicas}", "0")
	b.fails(b.step("3", swap, ""), step.Unknown, "Deployment web-green has no available pod")

	b.succeeds(b.undo("3", blueGreenUndo, blueGreenDeploy, swap, scaleDown))
	b.expectColors("green blue")
	b.expectNames("hpa,pdb,configmaps", "web-blue web-green web-blue web-green conf-1 conf-2")
	b.expect("deployment/web-green", imagePath+" {.status.availableReplicas}", "web:2 3")
	b.expect("deployment/web-blue", imagePath+" "+confPath, "web:1 conf-1")
	b.expect("service/web", "{.spec.ports[*].port}", "80")
	log := b.log.String()
	if strings.LastIndex(log, "Deployment web-green is steady") > strings.Index(log, "Service web restored") {
		t.Errorf("the traffic went back before its pods did:\n%s", log)
	}
}

func TestAColourThatWasScaledDownGetsPodsAgain(t *testing.T) {
	b := newBench(t)
	b.promote("1", "", workload("Deployment", "web:1", ""), webService(80))
	b.promote("2", "", workload("Deployment", "web:2", ""), webService(80))
	b.succeeds(b.step("down", scaleDown, ""))
	b.promote("3", "", workload("Deployment", "web:3", ""), webService(80))
	b.expect("deployment/web-blue", imagePath+" {.status.availableReplicas}", "web:3 1")
}

func TestSwapInALaterRunIsUndoneAlone(t *testing.T) {
	b := newBench(t)
	b.promote("1", "", workload("Deployment", "web:1", ""), webService(80))
	b.write(workload("Deployment", "web:2", ""), webService(80))
	b.succeeds(b.step("stage", blueGreenDeploy, ""))
	b.pass("stage")
	b.succeeds(b.step("promote", swap, ""))
	b.expectColors("green blue")
	b.succeeds(b.undo("promote", blueGreenUndo, swap))
	b.succeeds(b.undo("promote", blueGreenUndo, swap))
	b.expectColors("blue green")
	b.expect("deployment/web-green", imagePath, "web:2")
}

func TestAnEarlierStagesOtherTargetIsNotUndone(t *testing.T) {
	b := newBench(t)
	b.promote("run", "", workload("Deployment", "web:1", ""), webService(80))
	b.releaseName = "other"
	b.succeeds(b.call(t.Context(), blueGreenUndo, step.Task{Run: "run", Place: step.Place{Stage: "later"}, InRollback: true, Undoes: []string{blueGreenDeploy, swap}}))
	b.expectColors("blue green")
}

func TestAStageServiceOfTheManifestsIsUsed(t *testing.T) {
	b := newBench(t)
	preview := strings.Replace(webService(80), "name: web", "name: preview, annotations: {harness.io/stage-service: true}", 1)
	b.promote("1", "", workload("Deployment", "web:1", ""), preview, webService(80))
	b.expectNames("services", "preview web")
	b.expectColors("green blue")
}

func TestSwapHappensOnce(t *testing.T) {
	for _, call := range []int{0, 1} {
		t.Run(fmt.Sprint("retried=", call > 0), func(t *testing.T) {
			b := newBench(t)
			b.write(workload("Deployment", "web:1", ""), webService(80))
			b.succeeds(b.step("run", blueGreenDeploy, ""))
			b.killAtSave(2, func() {})
			b.fails(b.call(t.Context(), swap, step.Task{Run: "run", Path: swap}), step.Unknown, errKilled.Error())
			b.succeeds(b.call(t.Context(), swap, step.Task{Run: "run", Path: swap, Call: call}))
			b.expectColors("blue green")
			b.succeeds(b.undo("run", blueGreenUndo, swap))
			b.expectColors("green blue")
			b.succeeds(b.undo("run", blueGreenUndo, blueGreenDeploy))
			b.expectNames("services,deployments", "")
		})
	}
}

func TestSameManifestsAreNotDeployedAgain(t *testing.T) {
	b := newBench(t)
	b.versioning = numberedNames
	const skip = `"skipDeploymentIfSameManifest": true`
	b.promote("1", skip, configured("web:1", ""), configMap("conf", "a: old"), webService(80))
	b.promote("2", skip, configured("web:1", ""), configMap("conf", "a: old"), webService(80))
	b.expectNames("deployments", "web-blue")
	b.expectColors("blue green")
	b.promote("3", skip, configured("web:1", ""), configMap("conf", "a: new"), webService(80))
	b.expectColors("green blue")
	b.expect("deployment/web-green", confPath, "conf-2")
}

func TestFromRollingToBlueGreenWithoutAGap(t *testing.T) {
	b := newBench(t)
	b.versioning = declarative
	primary := object("v1", "Service", "web, annotations: {harness.io/primary-service: true}", "spec: {type: NodePort, selector: {app: Deployment}, ports: [{port: 80}]}")
	manifests := []string{configured("web:1", ""), configMap("conf", ""), primary, strings.Replace(webService(81), "web", "metrics", 1)}
	b.roll("rolling", "", append(manifests, account("old"))...)

	b.write(manifests...)
	b.succeeds(b.step("1", blueGreenDeploy, pruning))
	b.expect("service/web", "{.spec.selector}", `{"app":"Deployment"}`)
	b.fails(b.step("1", scaleDown, ""), step.Unknown, "no colour is idle")
	b.succeeds(b.step("1", swap, ""))
	b.pass("1")
	b.expectNames("deployments,configmaps,sa", "web web-blue conf conf-blue old")

	b.promote("2", pruning, manifests...)
	b.expectNames("deployments,configmaps,sa", "web-blue web-green conf-blue conf-green")
	b.promote("3", pruning, manifests...)
	b.promote("4", pruning, manifests...)
	b.expectNames("deployments,configmaps,services", "web-blue web-green conf-blue conf-green metrics web web-stage")
}

func TestSwapOfColoursThatHarnessDeployed(t *testing.T) {
	b := newBench(t)
	manifests := []string{workload("Deployment", "web:1", ""), webService(80)}
	b.promote("1", "", manifests...)
	b.promote("2", "", manifests...)
	b.revisions = nil
	b.succeeds(b.step("back", swap, ""))
	b.expectColors("blue green")
}
