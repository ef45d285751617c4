package kubernetes

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth-cd/berth/internal/step"
)

func secret(value string) string {
	return object("v1", "Secret", "db", "stringData: {same: unchanged-value, password: "+value+"}")
}

func TestApplyLeavesTheReleaseItsMarks(t *testing.T) {
	b := newBench(t)
	b.roll("good", "", workload("Deployment", "web:1", ""))
	b.versioning = numberedNames
	b.write(workload("Deployment", "web:1", ""), configMap("conf", ""), migration("migrate:1"))
	summary := b.succeeds(b.step("next", "K8sApply", `"filePaths": ["app.yaml"]`)).Summary
	if !strings.HasSuffix(summary, "changed 2 of 3 objects") || len(b.revisions) != 1 {
		t.Errorf("summary = %q, with %d revisions", summary, len(b.revisions))
	}
	b.expect("job/migrate", "{.status.succeeded}", "1")
	b.expectNames("configmaps", "conf")
}

func TestScaleAndPatch(t *testing.T) {
	b := newBench(t)
	b.roll("good", "", workload("Deployment", "web:1", "replicas: 3"), configMap("conf", "a: x"))
	b.succeeds(b.step("run", "K8sScale", `"workload": "deploy/web", `+halfThePods))
	b.expect("deployment/web", "{.status.replicas}", "2")
	b.fails(b.step("run", "K8sScale", `"workload": "ConfigMap/conf", `+onePod), step.Unknown, "no replicas to scale")
	b.fails(b.step("run", "K8sScale", `"workload": "default/Deployment/web", `+onePod), step.Unknown, "default/Deployment/web does not exist")
	b.fails(b.step("run", "K8sScale", `"workload": "Deplyment/web", `+onePod), step.Unknown, "the cluster has no kind called Deplyment")

	patch := func(strategy, content string) step.Result {
		return b.step("run", "K8sPatch", fmt.Sprintf(`"workload": "deployments.apps/web", "recordChangeCause": true, "mergeStrategyType": %q,
			"source": {"type": "Inline", "spec": {"content": %q}}`, strategy, content))
	}
	b.succeeds(patch("Strategic", "spec: {template: {spec: {containers: [{name: side, image: side}]}}}"))
	b.succeeds(patch("Json", "- {op: replace, path: /spec/template/spec/containers/1/image, value: 'web:2'}"))
	b.succeeds(patch("Merge", "spec: {minReadySeconds: 0}\n---\nspec: {replicas: 1}"))
	b.expect("deployment/web", `{.spec.template.spec.containers[*].image} {.status.replicas} {.metadata.annotations.kubernetes\.io/change-cause}`,
		"side web:2 1 patched by step K8sPatch of Berth run run")
	b.fails(patch("Json", "spec: {}"), step.Unknown, "no list of operations")
	b.fails(patch("Merge", "spec: {replicsa: 1}"), step.Unknown, "replicsa")
}

func TestDeleteByName(t *testing.T) {
	b := newBench(t)
	b.roll("good", "", configMap("a", ""), configMap("b", ""), account("a"))
	names := func(names string) string {
		return `"deleteResources": {"type": "ResourceName", "spec": {"resourceNames": [` + names + `]}}`
	}
	b.fails(b.step("run", "K8sDelete", names(`"cm/a", "Nonsense/a"`)), step.Unknown, "no kind called Nonsense")
	b.expectNames("configmaps", "a b")
	b.succeeds(b.step("run", "K8sDelete", names(`"cm/a", "ConfigMap/missing", "`+b.namespace+`/ConfigMap/a"`)))
	b.expectNames("configmaps,sa", "b a")
}

func TestDeleteOfAReleaseEndsItsHistory(t *testing.T) {
	b := newBench(t)
	shared := func(name string) string { return account(name + ", annotations: {harness.io/direct-apply: true}") }
	namespace := object("v1", "Namespace", b.namespace, "")
	b.kubectl("create", "-f", b.write(account("found")))
	b.roll("1", "", namespace, account("dropped"), account("replaced"), shared("found"), shared("made"), configMap("conf", "a: good"))
	b.roll("2", "", namespace, workload("Deployment", "web:1", ""), configMap("conf", "a: good"))
	b.kubectl("replace", "--force", "-f", b.write(account("replaced")))

	b.succeeds(b.step("down", "K8sDelete", `"deleteResources": {"type": "ReleaseName"}`))
	b.expectNames("sa,deployments,configmaps", "found replaced")

	b.write(namespace, configMap("conf", "a: bad"))
	b.succeeds(b.step("3", rolling, ""))
	b.succeeds(b.undo("3", rollingUndo, rolling))
	b.expectNames("configmaps", "")
}

func TestDryRunAndDiff(t *testing.T) {
	b := newBench(t)
	b.versioning = numberedNames
	output := func(stepType, spec, name string) (string, step.Outcome) {
		outcome := b.succeeds(b.step("look", stepType, spec))
		text, _ := outcome.Outputs[name].(string)
		return text, outcome
	}
	manifests := []string{configured("web:1", ""), configMap("conf", "a: x"), secret("first-password"), webService(80)}
	for _, deploy := range []func(){func() { b.roll("rolling", "", manifests...) }, func() { b.promote("blue", "", manifests...) }} {
		deploy()
		if text, _ := output("K8sDiff", "", "ManifestDiff"); text != "" {
			t.Errorf("the same manifests differ:\n%s", text)
		}
	}

	b.write(configured("web:2", ""), configMap("conf", "a: x"), secret("second-password"), webService(80), account("new"))
	text, outcome := output("K8sDiff", "", "ManifestDiff")
	for _, want := range []string{"-        image: web:1\n+        image: web:2", "+  password: '*** (changed)'\n   same: '***'", "+kind: ServiceAccount"} {
		if !strings.Contains(text, want) || outcome.Summary != "3 of 5 objects would change" {
			t.Errorf("%s; no %q in:\n%s", outcome.Summary, want, text)
		}
	}
	if text, outcome := output("K8sDryRun", "", "ManifestDryRun"); !strings.Contains(text, "password: '***'") || outcome.Sensitive != nil {
		t.Errorf("the dry run's output is:\n%s", text)
	}
	if text, outcome := output("K8sDryRun", `"encryptYamlOutput": true`, "ManifestDryRun"); strings.Contains(text, "***") || len(outcome.Sensitive) != 2 {
		t.Errorf("the secret output is:\n%s", text)
	}
	b.expectNames("sa", "")

	b.write(configured("web:2", "replicas: many"))
	b.fails(b.step("look", "K8sDryRun", ""), step.Unknown, "Deployment web")
	b.namespace += "-later"
	b.write(configMap("conf", ""))
	b.succeeds(b.step("look", "K8sDryRun", ""))
	b.write(configured("web:2", "replicas: many"))
	b.fails(b.step("look", "K8sDryRun", ""), step.Unknown, "Deployment web")
}
