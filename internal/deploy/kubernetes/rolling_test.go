package kubernetes

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth-cd/berth/internal/step"
)

const (
	rolling  = "K8sRollingDeploy"
	pruning  = `"pruningEnabled": true`
	confPath = "{.spec.template.spec.containers[0].envFrom[0].configMapRef.name}"

	numberedNames = `"skipResourceVersioning": false`
	declarative   = `"enableDeclarativeRollback": true`
)

// configured returns a Deployment called web that reads the ConfigMap conf.
func configured(image, fields string) string {
	return strings.Replace(workload("Deployment", image, fields), "name: web, image", "name: web, envFrom: [{configMapRef: {name: conf}}], image", 1)
}

// object returns a manifest. The metadata has further keys after the name.
func object(apiVersion, kind, metadata, fields string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s }", apiVersion, kind, metadata, fields)
}

func account(metadata string) string { return object("v1", "ServiceAccount", metadata, "") }

func webService(port int) string {
	return object("v1", "Service", "web", fmt.Sprintf("spec: {selector: {app: Deployment}, ports: [{port: %d}]}", port))
}

func migration(image string) string {
	return object("batch/v1", "Job", "migrate", `spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: job, image: "`+image+`"}]} } }`)
}

var (
	claim      = object("v1", "PersistentVolumeClaim", "data", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi} } }")
	autoscaler = object("autoscaling/v2", "HorizontalPodAutoscaler", "web", "spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web} }")
)

// roll is a rolling release whose stage succeeds.
func (b *bench) roll(run, spec string, manifests ...string) step.Outcome {
	b.t.Helper()
	b.write(manifests...)
	outcome := b.succeeds(b.step(run, rolling, spec))
	b.pass(run)
	return outcome
}

func TestConfigurationIsNumberedAndCleanedUp(t *testing.T) {
	b := newBench(t)
	b.versioning = numberedNames
	manifests := []string{configured("web:1", ""), configMap("conf", ""), configMap("fixed, annotations: {harness.io/skip-versioning: true}", "")}
	b.roll("1", "", manifests...)
	b.kubectl("run", "debug", "--image=web:1", `--overrides={"spec": {"volumes": [{"name": "v", "configMap": {"name": "conf-1"}}]}}`)
	b.roll("2", "", manifests...)
	b.roll("3", "", manifests...)
	b.expectNames("configmaps", "conf-1 conf-2 conf-3 fixed")

	b.kubectl("delete", "pod/debug", "--force")
	b.succeeds(b.step("4", rolling, ""))
	b.expectNames("configmaps", "conf-3 conf-4 fixed")
	b.succeeds(b.undo("4", rollingUndo, rolling))
	b.expectNames("configmaps", "conf-1 conf-2 conf-3 fixed")
	b.expect("deployment/web", confPath, "conf-3")

	if got := b.roll("5", "", manifests...).Outputs["releaseNumber"]; got != 5 {
		t.Errorf("releaseNumber = %v, want 5", got)
	}
	b.expectNames("configmaps", "conf-3 conf-5 fixed")

	// Without its history, Berth still gives no number twice.
	b.revisions = nil
	b.roll("6", "", manifests...)
	b.expect("deployment/web", confPath, "conf-6")
}

func TestPruning(t *testing.T) {
	b := newBench(t)
	web := workload("Deployment", "web:1", "")
	b.roll("1", "", web, claim, migration("migrate:1"), workload("StatefulSet", "web:1", "replicas: 2"), account("old"), account("replaced"), account("given"),
		account("kept, annotations: {harness.io/skipPruning: true}"), account("shared, annotations: {harness.io/direct-apply: true}"))
	b.kubectl("replace", "--force", "-f", b.write(account("replaced")))
	b.kubectl("annotate", "--overwrite", "sa/given", "harness.io/release-name=other")

	b.write(web, account("new"))
	b.succeeds(b.step("2", rolling, pruning))
	b.expectNames("sa,pvc,jobs,statefulsets", "given kept new replaced shared data")
	b.succeeds(b.undo("2", rollingUndo, rolling))
	b.expectNames("sa,pvc,jobs", "given kept old replaced shared data")
	b.expect("statefulset/web", "{.status.availableReplicas}", "2")

	b.roll("3", pruning, web)
	b.expectNames("sa,statefulsets", "given kept replaced shared")
}

func TestPruningIsCutOff(t *testing.T) {
	for save := 3; save <= 4; save++ {
		t.Run(fmt.Sprint("at save ", save), func(t *testing.T) {
			b := newBench(t)
			b.roll("good", "", account("stays"), account("old"))
			b.write(account("stays"))
			task := step.Task{Run: "bad", Path: rolling, Spec: []byte("{" + pruning + "}")}
			b.killAtSave(save, func() {})
			b.fails(b.call(t.Context(), rolling, task), step.Unknown, errKilled.Error())
			b.succeeds(b.call(t.Context(), rolling, task))
			b.expectNames("sa", "stays")
			b.succeeds(b.undo("bad", rollingUndo, rolling))
			b.expectNames("sa", "old stays")
		})
	}
}

func TestRollbackSparesTheNamesakeOfWhatWasPruned(t *testing.T) {
	b := newBench(t)
	b.roll("good", "", account("stays"), configMap("old", "a: ours"))
	b.write(account("stays"))
	b.succeeds(b.step("bad", rolling, pruning))
	b.kubectl("create", "configmap", "old", "--from-literal=a=theirs")
	b.fails(b.undo("bad", rollingUndo, rolling), step.Unknown, "another has taken its name")
	b.expect("configmap/old", "{.data.a}", "theirs")
}

func TestAutoscalerKeepsItsReplicas(t *testing.T) {
	b := newBench(t)
	b.roll("1", "", workload("Deployment", "web:1", "replicas: 3"), autoscaler)
	b.roll("2", "", workload("Deployment", "web:2", "replicas: 2"), autoscaler)
	b.expect("deployment/web", "{.spec.replicas}", "3")

	b.kubectl("scale", "deployment/web", "--replicas=4")
	b.write(workload("Deployment", "web:3", "replicas: 2"), autoscaler)
	b.succeeds(b.step("3", rolling, ""))
	b.kubectl("scale", "deployment/web", "--replicas=5")
	b.succeeds(b.undo("3", rollingUndo, rolling))
	b.expect("deployment/web", imagePath+" {.spec.replicas}", "web:2 5")

	b.roll("4", pruning, workload("Deployment", "web:2", "replicas: 2"))
	b.expect("deployment/web", "{.spec.replicas}", "2")
}

func TestRollbackToAFirstReleaseLeavesTheAutoscalersReplicas(t *testing.T) {
	b := newBench(t)
	b.roll("1", "", workload("Deployment", "web:1", "replicas: 1"), autoscaler)
	b.kubectl("scale", "deployment/web", "--replicas=3")
	b.write(workload("Deployment", "web:2", "replicas: 1"), autoscaler)
	b.succeeds(b.step("2", rolling, ""))
	b.succeeds(b.undo("2", rollingUndo, rolling))
	b.expect("deployment/web", imagePath+" {.spec.replicas}", "web:1 3")
}

func TestStrategyTurnsToRecreate(t *testing.T) {
	b := newBench(t)
	b.roll("1", "", workload("Deployment", "web:1", ""))
	b.write(workload("Deployment", "web:2", "strategy: {type: Recreate}"))
	b.succeeds(b.step("2", rolling, ""))
	b.expect("deployment/web", "{.spec.strategy}", `{"type":"Recreate"}`)
	b.succeeds(b.undo("2", rollingUndo, rolling))
	b.expect("deployment/web", "{.spec.strategy.type}", "RollingUpdate")
}

func TestAFailedJobFailsEveryAttempt(t *testing.T) {
	b := newBench(t)
	b.write(migration("migrate:crash"))
	b.fails(b.step("bad", rolling, ""), step.Unknown, "Job migrate")
	b.fails(b.step("bad", rolling, ""), step.Unknown, "Job migrate")
	b.succeeds(b.undo("bad", rollingUndo, rolling))
	b.expectNames("jobs", "")
}
