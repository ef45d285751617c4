package kubernetes

import (
	"strings"
	"testing"

	"github.com/berth-cd/berth/internal/step"
)

// asHarnessLeftIt applies, with client-side kubectl, the seventh release of a canary pipeline and its history.
func (b *bench) asHarnessLeftIt() {
	deployment := strings.NewReplacer(
		"matchLabels: {", "matchLabels: {harness.io/track: stable, ",
		"labels: {", "labels: {harness.io/track: stable, harness.io/release-name: web, ",
		"name: conf", "name: conf-6", "image:", "env: [{name: OLD, value: x}], image:",
	).Replace(configured("web:harness", "replicas: 2"))
	history := configMap("web", `releaseHistory: '{releases: [{number: 7, status: Failed}, {number: 6, status: Succeeded, resources: [
	  {kind: Deployment, name: web}, {kind: Service, name: web}, {kind: ConfigMap, name: conf-6, versioned: true}, {kind: Gone, name: web}]}]}'`)
	b.kubectl("apply", "-f", b.write(deployment, webService(80), configMap("conf-6", ""), history))
	b.kubectl("rollout", "status", "deployment/web")
}

func TestTakeoverFromHarness(t *testing.T) {
	b := newBench(t)
	b.versioning = numberedNames
	b.asHarnessLeftIt()
	const identity = "{.items[*].metadata.uid}"
	before := b.kubectl("get", "deployments,services", "-o", "jsonpath="+identity)
	const state = imagePath + " " + confPath + " {.spec.template.spec.containers[0].env[*].name} {.spec.replicas}"
	manifests := []string{configured("web:2", ""), webService(8080), configMap("conf", "")}

	b.write(manifests...)
	b.succeeds(b.step("first", rolling, pruning))
	b.expect("deployment/web", state, "web:2 conf-8  2")
	b.expect("service/web", "{.spec.ports[*].port} {.metadata.managedFields[*].manager} {.metadata.annotations}", `8080 berth {"harness.io/release-name":"web"}`)

	b.succeeds(b.undo("first", rollingUndo, rolling))
	b.expect("deployment/web", state, "web:harness conf-6 OLD 2")
	b.expect("service/web", "{.spec.ports[*].port} {.metadata.managedFields[*].manager}", "80 kubectl-client-side-apply")

	b.roll("second", pruning, manifests...)
	b.expect("deployment/web", state+" {.spec.selector.matchLabels}", `web:2 conf-9  2 {"app":"Deployment","harness.io/track":"stable"}`)
	b.expect("deployments,services", identity, before)
	b.expectNames("configmaps", "conf-6 conf-9 web")
}

func TestNumberingGoesOnFromADeclarativeHistory(t *testing.T) {
	b := newBench(t)
	b.kubectl("create", "-f", b.write(
		object("v1", "Secret", `harness.release.web.12, labels: {owner: harness, release: web, release-number: "12"}`, ""),
		object("v1", "Secret", `harness.release.other.40, labels: {owner: harness, release: other, release-number: "40"}`, "")))
	if got := b.roll("first", "", account("web")).Outputs["releaseNumber"]; got != 13 {
		t.Errorf("releaseNumber = %v, want 13", got)
	}
}

func TestDeletingAReleaseThatHarnessDeployed(t *testing.T) {
	b := newBench(t)
	b.asHarnessLeftIt()
	b.kubectl("create", "configmap", "bystander")
	b.succeeds(b.step("down", "K8sDelete", `"deleteResources": {"type": "ReleaseName"}`))
	b.expectNames("deployments,services,configmaps", "bystander")
}

func TestAnotherReleasesObjectsAreRefused(t *testing.T) {
	b := newBench(t)
	b.asHarnessLeftIt()
	shared := account("shared, annotations: {harness.io/direct-apply: true}")
	b.roll("web", "", account("own"), shared)
	b.kubectl("create", "-f", b.write(account("charted, annotations: {meta.helm.sh/release-name: chart}")))
	recorded := len(b.revisions)

	b.releaseName = "other"
	for theirs, want := range map[string]string{
		workload("Deployment", "web:2", ""): `Deployment web belongs to the release "web", not to "other"`,
		account("own"):                      `ServiceAccount own belongs to the release "web"`,
		account("charted"):                  `ServiceAccount charted belongs to the release "chart"`,
	} {
		b.write(configMap("new", ""), theirs)
		b.fails(b.step("a", rolling, ""), step.Unknown, want)
		b.fails(b.step("a", "K8sApply", `"filePaths": ["app.yaml"]`), step.Unknown, want)
		b.fails(b.step("a", "K8sDelete", `"deleteResources": {"type": "ManifestPath", "spec": {"allManifestPaths": true}}`), step.Unknown, want)
	}
	b.write(workload("Deployment", "web:2", ""))
	b.fails(b.step("a", canaryDeploy, onePod), step.Unknown, "Deployment web belongs to")
	b.expect("configmap/new", "{.kind}", "")
	if len(b.revisions) != recorded {
		t.Errorf("a refusal left a revision: %+v", b.revisions[recorded:])
	}

	b.kubectl("annotate", "--overwrite", "deployment/web", "harness.io/release-name=other")
	b.roll("b", "", workload("Deployment", "web:2", ""), shared)
	b.expect("deployment/web", `{.spec.template.metadata.labels.harness\.io/release-name}`, "other")
}
