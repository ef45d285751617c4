package e2e

import (
	"testing"

	"github.com/berth-cd/berth/internal/testbed"
)

// clusterExample returns an example that has a cluster, and a way to read what is live in its namespace.
func clusterExample(t *testing.T, name string) (e *example, live func(object, path string) string) {
	cluster := testbed.Kubernetes(t)
	e = newExample(t, name)
	e.env = append(e.env, "KUBECONFIG="+cluster.Kubeconfig)
	return e, func(object, path string) string {
		return cluster.Kubectl(t, "-n", "berth-"+name, "get", object, "--ignore-not-found", "-o", "jsonpath="+path)
	}
}

func TestExampleStrategies(t *testing.T) {
	e, live := clusterExample(t, "strategies")
	const here, serving = " -C examples/strategies", "{..image} {..configMap.name}"
	e.edit("k8s/web.yaml", "progressDeadlineSeconds: 30", "progressDeadlineSeconds: 10")

	e.inOrder(e.follow(0, goRun+"run rolling"+here), "+kind: Deployment", "Deployment web is steady")
	e.follow(0, goRun+"run canary"+here+" --var image=nginx:1.28-alpine-slim")
	e.same(live("deployments", serving), "nginx:1.28-alpine-slim page-2")
	e.inOrder(e.follow(1, goRun+"run canary"+here+" --var image=nginx:bad"), "Deployment web-canary deleted", "failed, rolled back")
	e.same(live("deployments", serving), "nginx:1.28-alpine-slim page-2")

	e.inOrder(e.follow(4, goRun+"run blue_green"+here), "Try the Service web-stage")
	e.follow(0, goRun+"approve last"+here)
	e.same(live("service/web", `{.spec.selector.harness\.io/color}`), "blue")
	e.same(live("deployment/web-blue", serving), "nginx:1.27-alpine-slim page-4")

	e.follow(0, goRun+"run teardown"+here)
	e.same(live("namespace/berth-strategies", "{.metadata.name}"), "")
	e.leftNoTrace()
}

func TestExampleKustomize(t *testing.T) {
	e, live := clusterExample(t, "kustomize")
	e.edit("app/base/web.yaml", "progressDeadlineSeconds: 30", "progressDeadlineSeconds: 10")
	e.follow(0, goRun+"run -C examples/kustomize")
	e.inOrder(e.follow(1, goRun+"run -C examples/kustomize --var image=nginx:bad"), "ImagePull", "failed, rolled back")
	e.same(live("deployment/web", "{..image} {.status.availableReplicas}"), "nginx:1.27-alpine-slim 2")
	e.follow(0, "kubectl delete namespace berth-kustomize")
	e.leftNoTrace()
}
