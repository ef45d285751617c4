package testbed

import "testing"

func TestKubernetes(t *testing.T) {
	cluster := Kubernetes(t)
	scenario := func(name string, run func(*testing.T, namespaced)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, namespaced{t, cluster, cluster.Namespace(t)})
		})
	}

	scenario("a deployment becomes available and goes away", func(t *testing.T, k namespaced) {
		k.run("create", "deployment", "web", "--image=web:1", "--replicas=2")
		k.wait("deployment/web", "condition=Available")
		wantContains(t, k.run("logs", "deployment/web"), "line 30 of the present run")
		k.run("delete", "deployment/web", "--cascade=foreground", "--timeout=2m")
	})

	scenario("a bad image holds a deployment back", func(t *testing.T, k namespaced) {
		k.run("create", "deployment", "web", "--image=web:bad")
		k.wait("deployment/web", "jsonpath={.status.replicas}=1")
		k.wait("pods", "jsonpath={.status.containerStatuses[0].state.waiting.reason}=ImagePullBackOff", "--all")
		k.wait("deployment/web", "condition=Available=False")
		wantContains(t, k.run("get", "events", "--field-selector=type=Warning"), `Failed to pull image "web:bad"`)
	})

	scenario("a crashing pod restarts until its image is changed", func(t *testing.T, k namespaced) {
		k.run("run", "app", "--image=app:crash")
		k.wait("pod/app", "jsonpath={.status.containerStatuses[0].lastState.terminated.exitCode}=1")
		wantContains(t, k.run("get", "pod/app"), "CrashLoopBackOff")
		k.run("set", "image", "pod/app", "app=app:2")
		k.wait("pod/app", "condition=Ready")
	})

	scenario("jobs finish", func(_ *testing.T, k namespaced) {
		k.run("create", "job", "good", "--image=migrate:1")
		k.run("create", "job", "broken", "--image=migrate:crash")
		k.wait("job/good", "condition=Complete")
		k.wait("job/broken", "jsonpath={.status.failed}")
	})
}

type namespaced struct {
	t         *testing.T
	cluster   *Cluster
	namespace string
}

func (k namespaced) run(args ...string) string {
	k.t.Helper()
	return k.cluster.Kubectl(k.t, append(args, "--namespace", k.namespace)...)
}

func (k namespaced) wait(resource, condition string, flags ...string) {
	k.t.Helper()
	k.run(append([]string{"wait", resource, "--for=" + condition, "--timeout=2m"}, flags...)...)
}
