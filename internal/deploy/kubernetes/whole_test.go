package kubernetes

import (
	"strings"
	"testing"

	"github.com/berth-cd/berth/internal/step"
)

// renamed returns a manifest of web as one of api, with pods of its own.
func renamed(manifest string) string {
	return strings.NewReplacer("{name: web}", "{name: api}", "app: Deployment", "app: api").Replace(manifest)
}

func TestWhatReplacedAPrunedWorkloadServesUntilThatIsBack(t *testing.T) {
	b := newBench(t)
	b.kubectl("create", "sa", "old")
	web := strings.Replace(workload("Deployment", "web:1", "progressDeadlineSeconds: 5"), "containers:", "serviceAccountName: old, containers:", 1)
	b.roll("good", "", web, webService(80))
	b.write(renamed(workload("Deployment", "web:2", "")), strings.Replace(webService(80), "Deployment", "api", 1))
	b.succeeds(b.step("bad", rolling, pruning))

	b.kubectl("delete", "sa/old")
	b.fails(b.undo("bad", rollingUndo, rolling), step.Unknown, "what replaced it keeps the traffic")
	b.expect("service/web", "{.spec.selector.app}", "api")
	b.expect("deployment/api", "{.status.availableReplicas}", "1")

	b.kubectl("create", "sa", "old")
	b.kubectl("delete", "deployment/web")
	b.succeeds(b.undo("bad", rollingUndo, rolling))
	b.expect("service/web", "{.spec.selector.app}", "Deployment")
	b.expectNames("deployments", "web")
}

func TestRollingAfterBlueGreenAndBack(t *testing.T) {
	b := newBench(t)
	manifests := []string{workload("Deployment", "web:1", ""), webService(80)}
	b.promote("1", "", manifests...)
	b.promote("2", "", manifests...)
	b.succeeds(b.step("3", rolling, pruning))
	b.expectNames("deployments,services", "web web")
	b.succeeds(b.undo("3", rollingUndo, rolling))
	b.expectNames("deployments", "web-blue web-green")
	b.expectColors("green blue")
}

func TestRollbackMendsWhatAnAbortedReleaseLeft(t *testing.T) {
	b := newBench(t)
	b.roll("good", "", configured("web:1", ""), configMap("conf", "a: good"), configMap("other", "a: good"), configMap("edited", "a: good"))
	b.write(workload("Deployment", "web:2", ""), configMap("other", "a: aborted"), configMap("edited", "a: good"))
	b.succeeds(b.step("aborted", rolling, pruning))
	b.kubectl("patch", "configmap/edited", "-p", `{"data": {"a": "theirs"}}`)
	b.write(workload("Deployment", "web:3", ""), configMap("other", "a: aborted"))
	b.succeeds(b.step("bad", rolling, ""))
	b.succeeds(b.undo("bad", rollingUndo, rolling))
	b.expect("deployment/web", imagePath+" "+confPath, "web:1 conf")
	b.expect("configmaps", "{.items[*].data.a}", "good theirs good")
}

func TestRollbackBringsBackAGoodReleaseThatLostItsWorkload(t *testing.T) {
	b := newBench(t)
	b.versioning = numberedNames
	b.roll("good", "", configured("web:1", ""), configMap("conf", ""), migration("migrate:1"))
	b.kubectl("delete", "deployment/web", "job/migrate")
	b.write(configured("web:2", ""), configMap("conf", ""), migration("migrate:2"))
	b.succeeds(b.step("bad", rolling, ""))
	b.succeeds(b.undo("bad", rollingUndo, rolling))
	b.expect("deployment/web", imagePath+" "+confPath, "web:1 conf-1")
	b.expectNames("jobs", "")
}

func TestAClaimThatWasMadeAgainIsNotCalledRestored(t *testing.T) {
	b := newBench(t)
	b.roll("good", "", claim, account("web"))
	b.kubectl("delete", "pvc/data")
	b.succeeds(b.step("bad", rolling, ""))
	if summary := b.succeeds(b.undo("bad", rollingUndo, rolling)).Summary; !strings.HasPrefix(summary, "PersistentVolumeClaim data is without the old data") {
		t.Errorf("summary = %q", summary)
	}
}

func TestRollbackLeavesWhatOthersNowHave(t *testing.T) {
	b := newBench(t)
	b.roll("good", "", configMap("changed", "a: good"))
	b.write(configMap("changed", "a: bad"), account("given"), configMap("conf, annotations: {harness.io/direct-apply: true}", ""))
	b.succeeds(b.step("bad", rolling, ""))
	b.kubectl("annotate", "--overwrite", "sa/given", "configmap/changed", "harness.io/release-name=other")
	b.kubectl("create", "-f", b.write(configured("web:1", "")))
	b.fails(b.undo("bad", rollingUndo, rolling), step.Unknown, `ConfigMap changed cannot be put back: it now belongs to the release "other"`)
	b.expectNames("sa,configmaps", "given changed conf")
	b.expect("configmap/changed", "{.data.a}", "bad")
}

func TestServicesUnderOneReleaseNameKeepApart(t *testing.T) {
	b := newBench(t)
	b.service = "one"
	b.roll("run", pruning, account("one"))
	b.service = "two"
	b.write(account("two"))
	b.succeeds(b.step("run", rolling, pruning))
	b.expectNames("sa", "one two")
	b.succeeds(b.undo("run", rollingUndo, rolling))
	b.expectNames("sa", "one")
	if !strings.Contains(b.log.String(), "service one has deployed under this releaseName too") {
		t.Errorf("no warning in:\n%s", &b.log)
	}
}

func TestANewSelectorWaitsForTheSwap(t *testing.T) {
	b := newBench(t)
	b.promote("1", "", workload("Deployment", "web:1", ""), webService(80))
	relabel := strings.NewReplacer("app: Deployment", "app: Deployment, tier: front").Replace
	b.write(relabel(workload("Deployment", "web:2", "")), relabel(webService(80)))
	b.succeeds(b.step("2", blueGreenDeploy, ""))
	b.expect("service/web", "{.spec.selector}", `{"app":"Deployment","harness.io/color":"blue"}`)
	b.succeeds(b.step("2", swap, ""))
	b.expect("service/web", "{.spec.selector}", `{"app":"Deployment","harness.io/color":"green","tier":"front"}`)
}

func TestOldPodsKeepTheirConfiguration(t *testing.T) {
	b := newBench(t)
	b.versioning = numberedNames
	worker := func(image string) []string {
		return []string{strings.Replace(configured(image, ""), "{name: web}", "{name: web, annotations: {harness.io/direct-apply: true} }", 1), configMap("conf", "")}
	}
	b.roll("1", "", worker("web:1")...)
	b.kubectl("rollout", "status", "deployment/web")
	b.roll("2", "", worker("web:bad")...)
	b.roll("3", "", worker("web:bad")...)
	b.expect("configmap/conf-1", "{.kind}", "ConfigMap")
}

func TestDeleteByManifestGoesByTheNumber(t *testing.T) {
	b := newBench(t)
	b.versioning = numberedNames
	b.kubectl("create", "configmap", "conf")
	b.roll("good", "", configMap("conf", ""), account("web"))
	b.succeeds(b.step("down", "K8sDelete", `"deleteResources": {"type": "ManifestPath", "spec": {"allManifestPaths": true}}`))
	b.expectNames("configmaps,sa", "conf")
}
