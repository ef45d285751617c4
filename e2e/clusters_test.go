package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/berth-cd/berth/internal/testbed"
)

// TestClusters gives each script the files of testdata/clusters/project and a namespace, $NS.
// The machine has no kubeconfig; $ADMIN is an administrator's, whose token is $TOKEN.
func TestClusters(t *testing.T) {
	cluster := testbed.Kubernetes(t)
	scripts(t, "clusters", func(env *testscript.Env) error {
		env.Setenv("ADMIN", cluster.Kubeconfig)
		env.Setenv("NS", cluster.Namespace(t))
		env.Setenv("SERVER", cluster.Config.Host)
		env.Setenv("TOKEN", cluster.Config.BearerToken)
		env.Setenv("CA", string(cluster.Config.CAData))
		env.Setenv("ISSUER", cluster.Issuer)
		env.Setenv("ISSUER_CLIENT", testbed.IssuerClient)
		env.Setenv("ISSUER_SECRET", testbed.IssuerSecret)
		env.Setenv("ISSUER_PASSWORD", testbed.IssuerPassword)
		return os.CopyFS(env.WorkDir, os.DirFS(filepath.Join("testdata", "clusters", "project")))
	}, commands{"live": command(3, liveCommand)})
}
