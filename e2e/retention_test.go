package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/berth-cd/berth/internal/testbed"
)

// TestRetention runs scripts of gc, backup and restore, with the commands of TestTerraform.
func TestRetention(t *testing.T) { terraformScripts(t, "retention", "tofu") }

// TestRetentionInACluster gives its scripts a namespace, $NS.
func TestRetentionInACluster(t *testing.T) {
	testbed.Need(t, "tofu")
	cluster := testbed.Kubernetes(t)
	scripts(t, "retention/cluster", func(env *testscript.Env) error {
		env.Setenv("KUBECONFIG", cluster.Kubeconfig)
		env.Setenv("NS", cluster.Namespace(t))
		return nil
	}, commands{"live": command(3, liveCommand), "module": command(0, moduleCommand)})
}

// TestKeptBackups restores the backups that earlier Berths wrote of TestUpgrade's data. Never change one.
func TestKeptBackups(t *testing.T) {
	testbed.Need(t, "tofu")
	here, _ := os.Getwd()
	backups, _ := filepath.Glob(filepath.Join(here, "testdata", "retention", "kept", "*.backup"))
	if len(backups) == 0 {
		t.Fatal("no backup is kept")
	}
	for _, backup := range backups {
		t.Run(filepath.Base(backup), func(t *testing.T) {
			scripts(t, "retention/kept", func(env *testscript.Env) error {
				env.Setenv("BACKUP", backup)
				env.Setenv("BERTH_KEY", testKey)
				return nil
			}, nil)
		})
	}
}
