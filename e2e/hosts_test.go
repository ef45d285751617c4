package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/berth-cd/berth/internal/testbed"
	"github.com/berth-cd/berth/internal/testbed/artifactory"
	"github.com/berth-cd/berth/internal/testbed/wsman"
)

// fleetKey finds a script's hostBed.
type fleetKey struct{}

type hostBed struct {
	*testbed.SSHFleet
	repository *artifactory.Server
}

// TestHosts gives each script the files of testdata/hosts/project, an Artifactory at $REPOSITORY, and
// three real sshd: $HOST1 to $HOST3, whose homes are $HOME1 to $HOME3, and whose keys are $HOSTKEY1 and so on.
func TestHosts(t *testing.T) {
	testbed.Need(t, "sshd")
	scripts(t, "hosts", func(env *testscript.Env) error {
		own := env.T().(testing.TB)
		bed := hostBed{testbed.SSHHosts(own, 3), artifactory.Start(own)}
		env.Values[fleetKey{}] = bed
		for i, host := range bed.Hosts {
			env.Setenv(fmt.Sprint("HOST", i+1), host.Address)
			env.Setenv(fmt.Sprint("HOME", i+1), host.Home)
			env.Setenv(fmt.Sprint("HOSTKEY", i+1), host.HostKey)
		}
		env.Setenv("KEY", bed.KeyFile)
		env.Setenv("LOGIN", bed.User)
		env.Setenv("REPOSITORY", bed.repository.URL)
		env.Setenv("REPOSITORY_USER", bed.repository.User)
		env.Setenv("BERTH_SECRET_repository_password", bed.repository.Password)
		return os.CopyFS(env.WorkDir, os.DirFS(filepath.Join("testdata", "hosts", "project")))
	}, commands{"host": command(2, hostCommand), "repository": command(2, repositoryCommand), "winrm": command(0, func(ts *testscript.TestScript, _ []string) {
		server := wsman.Start(t, wsman.Options{})
		ts.Setenv("WINDOWS", server.Address)
		ts.Setenv("PROFILE", server.Home)
		ts.Setenv("WINDOWS_USER", server.User)
		ts.Setenv("BERTH_SECRET_windows_password", server.Password)
	})})
}

// hostCommand is `host N stop|start|rekey`, or `host N logins COUNT`.
func hostCommand(ts *testscript.TestScript, args []string) {
	number, err := strconv.Atoi(args[0])
	ts.Check(err)
	host := ts.Value(fleetKey{}).(hostBed).Hosts[number-1]
	if act, known := map[string]func(){"stop": host.Stop, "start": host.Start, "rekey": host.Rekey}[args[1]]; known {
		act()
	} else if got := strconv.Itoa(host.Logins()); got != args[2] {
		ts.Fatalf("the host has had %s logins, want %s", got, args[2])
	}
}

// repositoryCommand is `repository put PATH CONTENT`, `repository corrupt PATH` or `repository downloads COUNT`.
func repositoryCommand(ts *testscript.TestScript, args []string) {
	switch repository := ts.Value(fleetKey{}).(hostBed).repository; args[0] {
	case "put":
		repository.Put("releases", args[1], []byte(args[2]))
	case "corrupt":
		repository.Corrupt("releases", args[1])
	default:
		if got := strconv.Itoa(repository.Downloads()); got != args[1] {
			ts.Fatalf("there have been %s downloads, want %s", got, args[1])
		}
	}
}

func TestCustomDeployment(t *testing.T) { scripts(t, "custom", nil, nil) }
