package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/berth-cd/berth/internal/step"
)

const imagePath = "{.spec.template.spec.containers[0].image}"

// workload returns the manifest of a workload called web. The fields go into its spec.
func workload(kind, image, fields string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s} }, spec: {containers: [{name: web, image: "%s"}]} }, %s} }`, kind, image, fields)
}

func configMap(name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s} }", name, data)
}

var errKilled = errors.New("killed")

// killAtSave makes the nth save from now the point at which a call is cut off.
func (b *bench) killAtSave(n int, then func()) {
	b.onSave = func() error {
		if n--; n > 0 {
			return nil
		}
		b.onSave = nil
		then()
		return errKilled
	}
}

func TestRollbackRestoresWhatApplyingCannot(t *testing.T) {
	b := newBench(t)
	b.release("good", workload("Deployment", "web:1", "strategy: {type: Recreate}"), configMap("conf", "a: '1'"))
	b.kubectl("scale", "deployment/web", "--replicas=3")
	b.succeeds(b.deploy("bad", workload("Deployment", "web:2", "replicas: 1, strategy: {type: RollingUpdate}"), configMap("conf", "b: '2'"), configMap("extra", "")))
	b.kubectl("label", "configmap/conf", "owner=ops")

	summary := b.succeeds(b.rollBack("bad")).Summary
	if want := "ConfigMap conf and Deployment web are back at the release of run good; deleted ConfigMap extra"; summary != want {
		t.Errorf("summary = %q, want %q", summary, want)
	}
	b.expect("deployment/web", imagePath+" {.spec.strategy} {.status.availableReplicas}", `web:1 {"type":"Recreate"} 3`)
	b.expect("configmap/conf", "{.data} {.metadata.labels}", `{"a":"1"} {"owner":"ops"}`)
	b.expect("configmap/extra", "{.kind}", "")

	b.release("next", configMap("conf", "c: '3'"))
	b.expect("configmap/conf", "{.data}", `{"c":"3"}`)
}

func TestRollbackPassesOverAFailedRelease(t *testing.T) {
	b := newBench(t)
	b.release("good", configMap("conf", "a: good"), configMap("lost", "a: good"))
	b.succeeds(b.deploy("aborted", configMap("conf", "a: aborted, b: aborted")))
	b.kubectl("delete", "configmap/lost")
	b.succeeds(b.deploy("bad", configMap("conf", "a: bad"), configMap("lost", "a: bad")))
	b.fails(b.rollBack("aborted"), step.Unknown, "run bad has since changed")
	b.succeeds(b.rollBack("bad"))
	b.expect("configmap/conf", "{.data}", `{"a":"good"}`)
	b.expect("configmap/lost", "{.data}", `{"a":"good"}`)
}

func TestRollbackOfNoChangeDoesNothing(t *testing.T) {
	b := newBench(t)
	b.release("good", workload("Deployment", "web:1", ""))
	b.succeeds(b.deploy("same", workload("Deployment", "web:1", "")))
	b.kubectl("set", "image", "deployment/web", "web=web:hotfix")
	if summary := b.succeeds(b.rollBack("same")).Summary; !strings.HasPrefix(summary, "nothing") {
		t.Errorf("summary = %q", summary)
	}
	b.expect("deployment/web", imagePath, "web:hotfix")
}

func TestRollbackSparesNamesakes(t *testing.T) {
	b := newBench(t)
	b.release("good", configMap("old", "a: good"))
	b.succeeds(b.deploy("bad", configMap("old", "a: bad"), configMap("new", "a: bad")))
	b.kubectl("replace", "--force", "-f", b.write(configMap("old", "a: theirs"), configMap("new", "a: theirs")))
	b.fails(b.rollBack("bad"), step.Unknown, "ConfigMap old cannot be put back: it has been replaced")
	b.expect("configmap", `{.items[?(@.data.a=="theirs")].metadata.name}`, "new old")
}

func TestRollbackRefusesAnotherCluster(t *testing.T) {
	b := newBench(t)
	b.succeeds(b.deploy("bad", configMap("new", "")))
	b.kubeconfig = strings.Replace(b.kubeconfig, b.cluster.Config.Host, b.cluster.Config.Host+"/other", 1)
	b.fails(b.rollBack("bad"), step.Unknown, "the kubeconfig now leads to")
	b.expect("configmap/new", "{.kind}", "ConfigMap")
}

func TestInterruptedRelease(t *testing.T) {
	manifests := []string{configMap("old", "a: bad, b: bad"), configMap("new", ""), configMap("theirs", "a: bad")}
	for _, resumed := range []bool{true, false} {
		t.Run(fmt.Sprint("resumed=", resumed), func(t *testing.T) {
			b := newBench(t)
			b.kubectl("create", "configmap", "old", "--from-literal=a=live")
			// The call dies unrecorded, and someone else then takes a name that it meant to create.
			b.killAtSave(2, func() {
				b.kubectl("delete", "configmap/theirs")
				b.kubectl("create", "configmap", "theirs", "--from-literal=a=theirs")
			})
			b.fails(b.deploy("bad", manifests...), step.Unknown, errKilled.Error())
			if resumed {
				b.succeeds(b.deploy("bad", manifests...))
			}
			b.succeeds(b.rollBack("bad"))
			b.expect("configmap/old", "{.data} {.metadata.managedFields[*].manager}", `{"a":"live"} kubectl-create`)
			b.expect("configmap/theirs", "{.data}", `{"a":"theirs"}`)
			b.expect("configmap/new", "{.kind}", "")
		})
	}
}

func TestRollbackCoversEveryAttempt(t *testing.T) {
	b := newBench(t)
	b.kubectl("create", "configmap", "old", "--from-literal=a=live")
	b.succeeds(b.deploy("bad", configMap("old", "a: first"), configMap("new", "a: first")))
	b.write(configMap("old", "b: second"), configMap("new", "a: second"))
	b.succeeds(b.call(t.Context(), "K8sRollingDeploy", step.Task{Run: "bad", Path: "roll", Call: 2}))
	b.succeeds(b.rollBack("bad"))
	b.expect("configmap/old", "{.data}", `{"a":"live"}`)
	b.expect("configmap/new", "{.kind}", "")
}

func TestTimeoutThenRollbackOfAStuckStatefulSet(t *testing.T) {
	b := newBench(t)
	b.release("good", workload("StatefulSet", "web:1", "replicas: 2"), workload("DaemonSet", "web:1", ""))
	b.write(workload("StatefulSet", "web:bad", "replicas: 2"), workload("DaemonSet", "web:crash", ""))
	ctx, cancel := context.WithTimeout(t.Context(), 6*time.Second)
	defer cancel()
	result := b.call(ctx, "K8sRollingDeploy", step.Task{Run: "bad", Path: "roll"})
	b.fails(result, step.Timeout, "StatefulSet web: ImagePullBackOff in container web of pod web-1")
	b.fails(result, step.Timeout, "DaemonSet web: CrashLoopBackOff")
	b.succeeds(b.rollBack("bad"))
	b.expect("pods", "{.items[*].spec.containers[0].image}", "web:1 web:1 web:1")
}

func TestNamespacesAndDefinitionsGoFirst(t *testing.T) {
	b := newBench(t)
	b.namespace += "-new"
	b.fails(b.deploy("invalid", object("v1", "Namespace", b.namespace, ""), workload("Deployment", "web:1", "replicsa: 1")), step.Unknown, "replicsa")
	b.expect("namespace/"+b.namespace, "{.kind}", "")
	outcome := b.succeeds(b.deploy("first",
		"{apiVersion: example.com/v1, kind: Widget, metadata: {name: one} }",
		configMap("conf", ""),
		fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s} }", b.namespace),
		`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {
  group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object} } }]} }`))
	if outcome.Summary != "changed 4 of 4 objects" {
		t.Errorf("summary = %q", outcome.Summary)
	}
	wait := b.succeeds(b.rollBack("first")).Wait
	if wait == nil || strings.Count(wait.Question.Details, "holds data") != 2 {
		t.Fatalf("wait = %+v", wait)
	}
	b.expect("namespace/"+b.namespace, "{.status.phase}", "Active")
}

func TestFailuresHaveTheirClass(t *testing.T) {
	b := newBench(t)
	admin := b.kubeconfig
	b.kubeconfig = strings.Replace(admin, b.cluster.Config.BearerToken, "wrong", 1)
	b.fails(b.deploy("a", configMap("conf", "")), step.Authentication, "ConfigMap conf")
	b.kubeconfig = strings.Replace(admin, b.cluster.Config.BearerToken, strings.TrimSpace(b.kubectl("create", "token", "default")), 1)
	b.fails(b.deploy("b", configMap("conf", "")), step.Authorization, "ConfigMap conf")
	b.kubeconfig = admin
	b.fails(b.deploy("c", "{apiVersion: apps/v9, kind: Deployment, metadata: {name: web} }"), step.Unknown, "Deployment web: the cluster has no kind")
	b.fails(b.deploy("d", configMap("conf", ""), configMap("conf", "")), step.Unknown, "in the manifests twice")
	if len(b.revisions) > 0 {
		t.Errorf("recorded %+v", b.revisions)
	}
}

func TestRollbackDoesNotReviveATornDownRelease(t *testing.T) {
	b := newBench(t)
	b.release("good", configMap("conf", "a: good"))
	b.kubectl("delete", "configmap/conf")
	b.succeeds(b.deploy("bad", configMap("conf", "a: bad")))
	if got, want := b.succeeds(b.rollBack("bad")).Summary, "deleted ConfigMap conf"; got != want {
		t.Errorf("summary = %q, want %q", got, want)
	}
	b.expect("configmap/conf", "{.kind}", "")
}

func TestRollbackShedsNoClaimUnasked(t *testing.T) {
	b := newBench(t)
	set := func(image string, replicas int) string {
		return workload("StatefulSet", image, fmt.Sprintf(`replicas: %d, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi} } } }]`, replicas, b.namespace))
	}
	for i := range 5 {
		b.kubectl("create", "-f", b.write(object("v1", "PersistentVolume", fmt.Sprint(b.namespace, "-", i),
			"spec: {storageClassName: "+b.namespace+", accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data} }")))
	}
	b.release("good", set("web:1", 1))
	b.kubectl("scale", "statefulset/web", "--replicas=2")
	b.succeeds(b.deploy("more", set("web:2", 3)))

	wait := b.succeeds(b.rollBack("more")).Wait
	if wait == nil || !strings.Contains(wait.Question.Message, "the storage of 1 pod of StatefulSet web") {
		t.Fatalf("wait = %+v", wait)
	}
	b.expect("statefulset/web", imagePath+" {.spec.replicas}", "web:1 3")
	b.succeeds(b.call(t.Context(), rollingUndo, step.Task{Run: "more", Undoes: []string{"roll"}, Memo: wait.Memo, Answer: &step.Answer{Approved: true}}))
	b.expect("statefulset/web", "{.spec.replicas}", "2")

	b.succeeds(b.deploy("fewer", set("web:2", 1)))
	b.fails(b.rollBack("fewer"), step.Unknown, "their data cannot be brought back")
	b.expect("statefulset/web", imagePath+" {.spec.replicas}", "web:1 2")
}
