package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/berth-cd/berth/internal/testbed"
	"github.com/berth-cd/berth/internal/testbed/chartserver"
	"github.com/berth-cd/berth/internal/testbed/gitserver"
)

// TestHelm runs the scripts in testdata/helm on both versions of Helm, and those in its folder newest on one.
func TestHelm(t *testing.T) {
	t.Parallel()
	t.Run("3", func(t *testing.T) { helmScripts(t, "helm", "helm-3") })
	t.Run("4", func(t *testing.T) { helmScripts(t, "helm", "helm") })
	t.Run("newest", func(t *testing.T) { helmScripts(t, "helm/newest", "helm") })
}

// helmSpy notes the process id and the arguments of each Helm that Berth runs.
const helmSpy = `#!/bin/sh
echo $$ > "$OUT/helm.pid"
echo "$*" >> "$OUT/helm.args"
exec "$HELM" "$@"
`

// helmScripts gives each script the files of testdata/helm/project, a namespace $NS, the program $HELM,
// a Git repository $GIT with that project's files, and a chart server: $CHARTS by HTTP, and $REGISTRY
// by HTTPS with the authority in the file $CA. Its login is reader, with the password chart-pa55word.
//
//	publish FOLDER NAME VERSION   adds a chart to that server
//	revisions STATUS...           requires the release web to have exactly these
func helmScripts(t *testing.T, folder, program string) {
	helm, cluster := testbed.Tool(t, program), testbed.Kubernetes(t)
	project := filepath.Join("testdata", "helm", "project")
	repository := gitserver.NewRepo(t, t.TempDir(), "charts.git")
	repository.Commit(contents(t, project))
	type serverKey struct{}

	scripts(t, folder, func(env *testscript.Env) error {
		server, out := chartserver.New("reader", "chart-pa55word"), env.Getenv("OUT")
		env.Defer(server.Close)
		env.Values[serverKey{}] = server
		for name, value := range map[string]string{
			"KUBECONFIG": cluster.Kubeconfig, "NS": cluster.Namespace(t), "SERVER": cluster.Config.Host,
			"HELM": helm, "BERTH_HELM_BINARY": filepath.Join(out, "helm"), "GIT": repository.URL(),
			"CHARTS": server.URL, "REGISTRY": server.TLSHost, "CA": filepath.Join(out, "ca.pem"),
		} {
			env.Setenv(name, value)
		}
		writeFiles(t, out, map[string]string{"helm": helmSpy, "ca.pem": server.CA})
		if err := os.Chmod(filepath.Join(out, "helm"), 0o700); err != nil {
			return err
		}
		return os.CopyFS(env.WorkDir, os.DirFS(project))
	}, commands{
		"live": command(3, liveCommand),
		"publish": command(3, func(ts *testscript.TestScript, args []string) {
			ts.Check(ts.Value(serverKey{}).(*chartserver.Server).Publish(args[1], args[2], os.DirFS(ts.MkAbs(args[0]))))
		}),
		"revisions": command(0, func(ts *testscript.TestScript, want []string) {
			ts.Check(ts.Exec("kubectl", "-n", ts.Getenv("NS"), "get", "secrets", "-l", "owner=helm,name=web", "-o", "jsonpath={.items[*].metadata.labels.status}"))
			if got := ts.ReadFile("stdout"); got != strings.Join(want, " ") {
				ts.Fatalf("the revisions are %q, want %q", got, want)
			}
		}),
	})
}

func TestExampleHelm(t *testing.T) {
	testbed.Need(t, "helm")
	cluster := testbed.Kubernetes(t)
	e := newExample(t, "helm")
	e.env = append(e.env, "KUBECONFIG="+cluster.Kubeconfig)
	live := func() string {
		return cluster.Kubectl(t, "-n", "berth-helm-example", "get", "deployment/web", "--ignore-not-found", "-o", "jsonpath={..image} {.status.availableReplicas}")
	}

	e.follow(0, goRun+"run release -C examples/helm")
	e.same(live(), "nginx:1.27-alpine-slim 2")

	e.edit("chart/templates/web.yaml", "progressDeadlineSeconds: 30", "progressDeadlineSeconds: 3")
	e.inOrder(e.follow(1, goRun+"run release -C examples/helm --var image=nginx:bad"), "ImagePullBackOff", "as revision 3", "failed, rolled back")
	e.same(live(), "nginx:1.27-alpine-slim 2")

	e.follow(0, goRun+"run teardown -C examples/helm")
	e.same(live(), "")
	e.leftNoTrace()
}
