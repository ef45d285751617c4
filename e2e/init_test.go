package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/berth-cd/berth/internal/testbed"
	"github.com/berth-cd/berth/internal/testbed/chartserver"
	"github.com/berth-cd/berth/internal/testbed/gitserver"
	"github.com/berth-cd/berth/internal/testbed/registry"
	"github.com/berth-cd/berth/internal/testbed/tickets"
)

// TestInit gives each script a cluster, and a namespace, $NS.
func TestInit(t *testing.T) {
	for _, tool := range []string{"tofu", "terragrunt", "helm"} {
		testbed.Need(t, tool)
	}
	cluster := testbed.Kubernetes(t)
	scripts(t, "init", func(env *testscript.Env) error {
		env.Setenv("KUBECONFIG", cluster.Kubeconfig)
		env.Setenv("NS", cluster.Namespace(t))
		return nil
	}, commands{"live": command(3, liveCommand)})
}

func TestInitExample(t *testing.T) {
	e := newExample(t, "site")
	e.must(os.RemoveAll(e.project))
	e.inOrder(e.run(0, goRun+"init --example -C examples/site"), "needs Go", "berth.yaml", "berth run -C examples/site", "berth run --var release=bad")
	written := contents(t, e.project)
	readme := written["README.md"]
	if !strings.Contains(readme, "\nberth run\nberth run --var release=bad\n") || strings.Contains(readme, "go run") || strings.Contains(readme, "examples/") || strings.Contains(readme, "repository") {
		t.Errorf("the README is not for a folder of its own:\n%s", readme)
	}
	written["README.md"] = e.files["README.md"]
	e.same(written, e.files)
	e.run(0, runSite)
	e.inOrder(e.run(1, runSite+" --var release=bad"), "failed, rolled back")
}

func TestInitAsks(t *testing.T) {
	d := newDesk(t)
	project := filepath.Join(d.project, "berth.yaml")
	d.must(os.Remove(project))
	writeFiles(t, d.project, map[string]string{
		"dev/main.tf": `output "namespace" { value = "a" }`, "prod/main.tf": "output \"place\" { value = \"b\" }\noutput \"kubeconfig\" { value = \"\" }",
		"k8s/page.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: page}\n",
	})
	d.start(d.command("init"))
	d.answer("Choose one: ", ctrlC)
	d.exits(130)
	if _, err := os.Stat(project); err == nil {
		t.Fatal("an interrupted init wrote a project")
	}

	d.start(d.command("init"))
	d.see("Which is the infrastructure?")
	d.answer("Choose one: ", "7\n")
	d.see("none of the choices")
	d.answer("Choose one: ", "2\n")
	d.see("Which output is the namespace?")
	d.answer("[none]: ", "place\n")
	d.answer("[kubeconfig]: ", "\n")
	d.exits(0)
	for _, want := range []string{"store: ./prod", "namespace: <+provisioner.place>", "kubeconfig: <+provisioner.kubeconfig>"} {
		if got := contents(t, d.project)["berth.yaml"]; !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

// TestDoctor runs scripts that start what they need with `serve`, or with `services` for all that connectors lead to.
func TestDoctor(t *testing.T) {
	for _, tool := range []string{"tofu", "terraform", "terragrunt", "helm"} {
		testbed.Need(t, tool)
	}
	scripts(t, "doctor", nil, commands{
		"serve":    command(1, func(ts *testscript.TestScript, args []string) { serveCommand(t, ts, args[0]) }),
		"services": command(0, func(ts *testscript.TestScript, _ []string) { servicesCommand(t, ts) }),
	})
}

// servicesCommand sets the services' addresses, and their secrets. The Vault's token is good for one use.
func servicesCommand(t *testing.T, ts *testscript.TestScript) {
	start := func(handler http.Handler) string {
		server := httptest.NewServer(handler)
		ts.Defer(server.Close)
		return server.URL
	}
	// listing stands in for the one request that a probe makes of a server.
	listing := func(path, answer string) string {
		return start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch user, password, _ := r.BasicAuth(); {
			case r.Method != http.MethodGet || r.URL.Path != path:
				http.NotFound(w, r)
			case user != tickets.User || password != tickets.Password:
				w.WriteHeader(http.StatusUnauthorized)
				fmt.Fprintf(w, `{"errors": [{"message": "%s is wrong"}]}`, password)
			default:
				_, _ = io.WriteString(w, answer)
			}
		}))
	}
	charts := chartserver.New(tickets.User, tickets.Password)
	ts.Defer(charts.Close)
	ts.Check(charts.Publish("web", "1.0.0", os.DirFS(filepath.Join("..", "examples", "helm", "chart"))))
	root := t.TempDir()
	gitserver.NewRepo(t, root, "infra.git").Commit(map[string]string{"main.tf": ""})
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Defer(func() { _ = silent.Close() })

	vault, cluster := testbed.Vault(t), testbed.Kubernetes(t)
	vault.Put(t, "doctor", map[string]any{"value": "kept-in-vault"})
	var issued struct {
		Auth struct {
			Token string `json:"client_token"`
		}
	}
	vault.Call(t, http.MethodPost, "auth/token/create", map[string]any{"num_uses": 1, "ttl": "1h"}, &issued)

	for name, value := range map[string]string{
		"KUBECONFIG": cluster.Kubeconfig, "SERVER": cluster.Config.Host, "VAULT": vault.URL, "SILENT": silent.Addr().String(),
		"GIT": gitserver.NewHTTP(t, root, tickets.User, tickets.Password).URL, "CHARTS": charts.URL,
		"REGISTRY": registry.Start(t, registry.Options{}).URL, "BASIC_REGISTRY": listing("/v2/", `{}`),
		"JIRA": listing("/rest/api/2/myself", `{"name": "robot"}`), "SERVICENOW": start(tickets.ServiceNow()),
		"ARTIFACTORY": listing("/artifactory/api/repositories", `[]`), "NEXUS2": listing("/service/local/repositories", `{"data": []}`),
		"NEXUS3": listing("/service/rest/v1/repositories", `[]`), "REGISTRY_USER": registry.User,
		"BERTH_SECRET_password": tickets.Password, "BERTH_SECRET_registry": registry.Password, "BERTH_SECRET_token": issued.Auth.Token,
	} {
		ts.Setenv(name, value)
	}
}
