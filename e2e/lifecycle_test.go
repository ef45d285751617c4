package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/berth-cd/berth/internal/testbed"
)

// TestLifecycle gives each script the files of testdata/lifecycle/project, and a namespace, $NS.
func TestLifecycle(t *testing.T) {
	testbed.Need(t, "tofu")
	cluster := testbed.Kubernetes(t)
	scripts(t, "lifecycle", func(env *testscript.Env) error {
		env.Setenv("KUBECONFIG", cluster.Kubeconfig)
		env.Setenv("NS", cluster.Namespace(t))
		env.Setenv("TF_VAR_namespace", env.Getenv("NS"))
		env.Setenv("TF_VAR_out", env.Getenv("OUT"))
		return os.CopyFS(env.WorkDir, os.DirFS(filepath.Join("testdata", "lifecycle", "project")))
	}, commands{"live": command(3, liveCommand)})
}

func TestExamplePreview(t *testing.T) {
	testbed.Need(t, "tofu")
	cluster, e := testbed.Kubernetes(t), newExample(t, "preview")
	shared := slices.Concat(e.env, []string{
		"CI=true", "BERTH_DB=" + testbed.Postgres(t), "BERTH_KEY=" + testKey, "KUBECONFIG=" + cluster.Kubeconfig, "KUBE_CONFIG_PATH=" + cluster.Kubeconfig,
	})
	onNewRunner := func(pr string) {
		e.must(os.RemoveAll(e.home))
		e.must(os.Mkdir(e.home, 0o700))
		e.env = slices.Concat(shared, []string{"PR=" + pr, "BERTH_HOME=" + filepath.Join(e.home, "data")})
	}
	namespaces := func() string {
		return strings.TrimSpace(cluster.Kubectl(t, "get", "namespace/shop-pr-1", "namespace/shop-pr-2", "--ignore-not-found", "-o", "name"))
	}
	const deploy = goRun + `run -C examples/preview --var pr="$PR"`

	onNewRunner("1")
	e.inOrder(e.follow(0, goRun+`plan -C examples/preview --var pr="$PR" --markdown`), "## Plan of", "kubernetes_namespace_v1.preview", "namespace = shop-pr-1", "image: nginx")
	e.same(namespaces(), "")
	e.follow(0, deploy)
	onNewRunner("2")
	e.run(0, deploy+" --ttl 1s")
	e.inOrder(e.run(0, goRun+"env show namespace=shop-pr-1"), "nginx:1.27-alpine-slim", "Deployment.apps/web", "kubernetes_namespace_v1.preview", `namespace = "shop-pr-1"`)

	e.must(os.RemoveAll(e.project))
	onNewRunner("")
	e.eventually("the second to expire", func() bool { return strings.Contains(e.run(0, goRun+"env list"), "expired") })
	e.follow(0, goRun+"env reap")
	e.same(namespaces(), "namespace/shop-pr-1")
	onNewRunner("1")
	e.follow(0, goRun+`env destroy namespace="shop-pr-$PR"`)
	e.same(namespaces(), "")
	e.inOrder(e.run(0, goRun+"env list"), "No environment is live")
}
