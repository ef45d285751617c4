package testbed

import (
	"context"
	"crypto/tls"
	"os/exec"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

var sharedCluster shared[*Cluster]

// Cluster is a real Kubernetes control plane with one pretend node. No
// container runs; its image's name decides what it reports:
//
//	contains "bad"      ImagePullBackOff, and an event that the registry did not answer; the pod is Pending
//	contains "missing"  the same, but the registry has no such image
//	contains a space    InvalidImageName
//	contains "crash"    CrashLoopBackOff with a restart each second, or Failed in a run-to-completion pod
//	contains "flaky"    the same until its second restart, and then Ready
//	contains "slow"     runs, but never becomes Ready or completes
//	anything else       Ready, or Succeeded in a run-to-completion pod
//
// A container's log has thirty numbered lines, and then its args, one on each line.
type Cluster struct {
	Kubeconfig string       // path of an administrator's kubeconfig
	Config     *rest.Config // the same access, dialling loopback only
	Issuer     string       // URL of an OpenID issuer that it trusts, under the same authority

	authority   tls.Certificate
	client      dynamic.Interface
	controllers *daemon
}

type object = map[string]any

// Kubernetes returns the cluster shared by the test binary. Tests keep apart
// by each working in a Namespace.
func Kubernetes(t testing.TB) *Cluster {
	t.Helper()
	Need(t, "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")
	cluster := *sharedCluster.get(t, startCluster)
	cluster.Config = rest.CopyConfig(cluster.Config)
	return &cluster
}

// Namespace creates a namespace that is ready for pods. Its deletion begins
// when the test ends.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	namespaces := core(c.client, "namespaces")
	created, err := namespaces.Create(ctx, coreObject("Namespace", object{
		"metadata": object{"generateName": "test-"},
	}), metav1.CreateOptions{})
	if err != nil {
		t.Fatalf("testbed: %v", err)
	}
	name := created.GetName()
	// The test may have deleted it already.
	t.Cleanup(func() { _ = namespaces.Delete(ctx, name, metav1.DeleteOptions{}) })
	if err := c.awaitServiceAccount(name); err != nil {
		t.Fatalf("testbed: %v", err)
	}
	return name
}

// Kubectl runs kubectl on the cluster and returns its standard output as
// printed. It fails the test if kubectl fails.
func (c *Cluster) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	cmd := exec.Command(Tool(t, "kubectl"), args...)
	cmd.Env = append(Env(t), "KUBECONFIG="+c.Kubeconfig)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("kubectl %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

// AwaitBinding waits until a user may list a core resource, as a new role binding takes a moment to count.
func (c *Cluster) AwaitBinding(t testing.TB, user, namespace, resource string) {
	t.Helper()
	config := rest.CopyConfig(c.Config)
	config.Impersonate.UserName = user
	client, err := dynamic.NewForConfig(config)
	if err == nil {
		err = c.controllers.await(func(ctx context.Context) error {
			_, err := core(client, resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
			return err
		})
	}
	if err != nil {
		t.Fatalf("testbed: %v", err)
	}
}

// awaitServiceAccount waits for the account without which admission refuses pods.
func (c *Cluster) awaitServiceAccount(namespace string) error {
	return c.controllers.await(func(ctx context.Context) error {
		_, err := core(c.client, "serviceaccounts").Namespace(namespace).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

func core(client dynamic.Interface, resource string) dynamic.NamespaceableResourceInterface {
	return client.Resource(schema.GroupVersionResource{Version: "v1", Resource: resource})
}

func coreObject(kind string, fields object) *unstructured.Unstructured {
	fields["apiVersion"], fields["kind"] = "v1", kind
	return &unstructured.Unstructured{Object: fields}
}
