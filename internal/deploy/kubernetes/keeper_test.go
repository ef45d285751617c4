package kubernetes

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/infra"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

// keeperEnv is that of a call after the runs, which has no service's spec.
func (b *bench) keeperEnv() *step.Env {
	b.calls++
	infrastructure, _ := json.Marshal(infra.Spec{Namespace: b.namespace, ReleaseName: b.releaseName, Kubeconfig: b.kubeconfig})
	task := step.Task{Run: "keeper", Call: b.calls, Target: &step.Target{Service: b.service, InfrastructureSpec: infrastructure}}
	return &step.Env{Task: task, Host: b, Machine: step.Machine{Dir: b.t.TempDir()}}
}

func (b *bench) tearDown() (string, error) {
	outcome, err := Keeper().Teardown(b.t.Context(), b.keeperEnv(), b.revisions[0].Key)
	return outcome.Summary, err
}

func (b *bench) tearsDown(left ...string) {
	b.t.Helper()
	summary, err := b.tearDown()
	if err != nil {
		b.t.Fatalf("%v\nlog:\n%s", err, &b.log)
	}
	for _, want := range left {
		if !strings.Contains(summary, want) {
			b.t.Errorf("no %q in the summary: %s", want, summary)
		}
	}
	if len(left) == 0 && strings.Contains(summary, "; left") {
		b.t.Errorf("summary = %s", summary)
	}
}

func (b *bench) expectDrift(want ...string) {
	b.t.Helper()
	differences, err := Keeper().Drift(b.t.Context(), b.keeperEnv(), b.revisions[0])
	if err != nil {
		b.t.Fatal(err)
	}
	var got []string
	for _, d := range differences {
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(d.Address, d.Field, d.Released, "→", d.Live)), " "))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		b.t.Errorf("drift (-want +got):\n%s", diff)
	}
}

func TestDrift(t *testing.T) {
	b := newBench(t)
	web := strings.Replace(workload("Deployment", "web:1", "replicas: 1, paused: false"), "name: web, image", "name: web, resources: {requests: {cpu: 0.01}}, image", 1)
	b.roll("1", "", web, autoscaler, workload("StatefulSet", "web:1", "replicas: 1"), migration("migrate:1"), configMap("conf", "a: x"), secret("first-password"), account("gone"), account("retired"))
	b.succeeds(b.step("1", "K8sScale", `"workload": "sts/web", "skipSteadyStateCheck": true, "instanceSelection": {"type": "Count", "spec": {"count": 2}}`))
	b.succeeds(b.step("1", "K8sDelete", `"deleteResources": {"type": "ResourceName", "spec": {"resourceNames": ["sa/retired"]}}`))
	b.kubectl("scale", "deployment/web", "--replicas=2")
	b.kubectl("delete", "job/migrate")
	b.expectDrift()

	b.kubectl("patch", "deployment/web", "-p", `{"spec": {"template": {"spec": {"containers": [{"name": "side", "image": "side:1"}, {"name": "web", "image": "web:hotfix", "env": [{"name": "DEBUG", "value": "1"}]}]}}}}`)
	b.kubectl("patch", "configmap/conf", "-p", `{"data": {"a": null, "b": "y"}}`)
	b.kubectl("patch", "secret/db", "-p", `{"stringData": {"password": "second-password"}}`)
	b.kubectl("delete", "sa/gone")
	b.succeeds(b.step("another run", "K8sScale", `"workload": "sts/web", "skipSteadyStateCheck": true, `+onePod))
	b.expectDrift(
		"ConfigMap/conf data.a x → (missing)", "ConfigMap/conf data.b (missing) → y",
		"Deployment/web spec.template.spec.containers[web].image web:1 → web:hotfix",
		"Deployment/web spec.template.spec.containers[web].env[DEBUG] (missing) → 1",
		"Deployment/web spec.template.spec.containers[side] (missing) → side:1",
		"Secret/db data.password *** → *** (changed)", "ServiceAccount/gone → (missing)", "StatefulSet/web spec.replicas 2 → 1",
	)
}

func TestDriftAndTeardownOfBlueGreen(t *testing.T) {
	b := newBench(t)
	b.versioning = numberedNames
	b.promote("1", "", configured("web:1", ""), configMap("conf", ""), webService(80))
	b.promote("2", "", configured("web:2", ""), configMap("conf", ""), webService(80))
	b.succeeds(b.step("back", "K8sBGSwapServices", ""))
	b.succeeds(b.step("back", "K8sBlueGreenStageScaleDown", ""))
	b.pass("back")
	b.expectDrift()
	b.kubectl("set", "image", "deployment/web-blue", "web=web:hotfix")
	b.kubectl("patch", "service/web", "-p", `{"spec": {"selector": {"harness.io/color": "green"}}}`)
	b.expectDrift("Deployment/web-blue spec.template.spec.containers[web].image web:1 → web:hotfix", "Service/web spec.selector[harness.io/color] blue → green")

	b.succeeds(b.step("aborted", "K8sCanaryDeploy", onePod))
	b.tearsDown()
	b.expectNames("deployments,services,configmaps,pods", "")
}

func TestTeardownTakesOnlyWhatItCreated(t *testing.T) {
	b := newBench(t)
	set := workload("StatefulSet", "web:1", "replicas: 0, volumeClaimTemplates: [{metadata: {name: disk}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi} } } }]")
	b.kubectl("create", "-f", b.write(account("found"), strings.Replace(claim, "name: data", "name: disk-web-7, labels: {app: StatefulSet}", 1)))
	b.service = "api"
	b.roll("api", "", account("api"), account("both"))
	b.service = "web"
	rest := []string{set, claim, account("found"), account("both"), account("replaced"), account("given"), configMap("borrowed", "")}
	b.roll("1", "", append(rest, account("remade"))...)
	b.write(rest...)
	b.succeeds(b.step("2", rolling, pruning))
	b.succeeds(b.undo("2", rollingUndo, rolling))
	b.kubectl("scale", "sts/web", "--replicas=1")
	b.kubectl("wait", "--for=create", "pvc/disk-web-0")
	b.kubectl("replace", "--force", "-f", b.write(account("replaced")))
	b.kubectl("annotate", "--overwrite", "sa/given", "harness.io/release-name=other")
	b.kubectl("run", "debug", "--image=web:1", `--overrides={"spec": {"volumes": [{"name": "v", "configMap": {"name": "borrowed"}}]}}`)

	b.killAtSave(2, func() {})
	if _, err := b.tearDown(); err == nil {
		t.Fatal("the teardown was not cut off")
	}
	b.tearsDown("found (Berth took it over)", "both (service api has it too)", "replaced (it has replaced", `given (it belongs to the release "other")`,
		"borrowed (Pod debug uses it)", "disk-web-7 (StatefulSet web did not create it)")
	b.expectNames("sa,configmaps,pvc,sts,pods", "api both found given replaced borrowed disk-web-7 debug")

	// Nothing is left on record, so no cluster is needed.
	kubeconfig := b.kubeconfig
	b.kubeconfig = "none"
	b.tearsDown("nothing is left")
	b.kubeconfig = kubeconfig

	b.write(account("remade"))
	b.succeeds(b.step("3", rolling, ""))
	b.succeeds(b.undo("3", rollingUndo, rolling))
	b.service = "api"
	b.roll("api 2", pruning, account("both"))
	b.expectNames("sa", "both found given replaced")
}

func TestTeardownOfANamespace(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*bench){
		"empty": func(b *bench) {
			b.tearsDown()
			b.expect("namespace/"+b.namespace, "{.kind}", "")
		},
		"shared": func(b *bench) {
			b.kubectl("create", "secret", "generic", "theirs")
			b.tearsDown("(Secret theirs is in it)")
			b.expectNames("secrets,services", "theirs")
		},
		"gone": func(b *bench) {
			b.kubectl("delete", "namespace", b.namespace)
			b.tearsDown("deleted 0 objects")
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.namespace += "-own"
			b.roll("1", "", object("v1", "Namespace", b.namespace, ""), webService(80))
			test(b)
		})
	}
}

func TestAnotherClusterIsRefused(t *testing.T) {
	b := newBench(t)
	b.roll("1", "", account("web"))
	h, err := historyOf(b.revisions)
	if err != nil || h[0].Cluster.System == "" || h[0].Cluster.Namespace == "" {
		t.Fatalf("the cluster on record is %+v: %v", h[0].Cluster, err)
	}
	record := func(id cluster.Identity) {
		config := h[0].revisionConfig
		config.Cluster = id
		b.revisions[0].Config, _ = json.Marshal(config)
	}
	refused := func(good ledger.Revision, message string) {
		t.Helper()
		_, driftErr := Keeper().Drift(t.Context(), b.keeperEnv(), good)
		_, teardownErr := b.tearDown()
		for _, err := range []error{driftErr, teardownErr} {
			if err == nil || !strings.Contains(err.Error(), message) {
				t.Errorf("got %v, want %s", err, message)
			}
		}
	}
	record(cluster.Identity{System: "another", Namespace: h[0].Cluster.Namespace})
	refused(b.revisions[0], "its kube-system has another UID")
	record(cluster.Identity{Namespace: "another"})
	refused(b.revisions[0], "may be another")

	record(cluster.Identity{})
	kubeconfig := b.kubeconfig
	b.kubeconfig = strings.Replace(kubeconfig, b.cluster.Config.Host, b.cluster.Config.Host+"/elsewhere", 1)
	refused(b.revisions[0], "now leads to")
	b.expectNames("sa", "web")
	b.kubeconfig = kubeconfig
	b.tearsDown()
	b.expectNames("sa", "")
}

func TestDiffShowsPruningIfTheLastReleasePruned(t *testing.T) {
	b := newBench(t)
	b.roll("1", pruning, configured("web:1", ""), configMap("conf", ""))
	b.write(workload("Deployment", "web:1", ""))
	outcome := b.succeeds(b.step("look", "K8sDiff", ""))
	if text := outcome.Outputs["ManifestDiff"].(string); !strings.Contains(text, "-kind: ConfigMap") || outcome.Summary != "1 of 1 object would change, and 1 would be deleted" {
		t.Errorf("%s:\n%s", outcome.Summary, text)
	}
}
