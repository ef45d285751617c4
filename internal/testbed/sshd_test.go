package testbed

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestSSHHostsServeOpenSSH(t *testing.T) {
	fleet := SSHHosts(t, 2)
	host, known := fleet.Hosts[1], filepath.Join(t.TempDir(), "known_hosts")
	mustSSH(t, os.WriteFile(known, []byte("* "+host.HostKey+"\n"), 0o600))
	run := func() (string, error) {
		output, err := exec.Command(Tool(t, "ssh-10"), "-F", "none", "-i", fleet.KeyFile, "-p", strconv.Itoa(host.Port),
			"-o", "UserKnownHostsFile="+known, "-o", "GlobalKnownHostsFile=none", "-o", "BatchMode=yes", "-o", "IdentityAgent=none",
			fleet.User+"@"+loopback, `test "$(id -u)" != 0 && echo "$HOME"`).CombinedOutput()
		return strings.TrimSpace(string(output)), err
	}
	if home, err := run(); err != nil || home != host.Home {
		t.Fatalf("got %q, %v; want %q\n%s", home, err, host.Home, host.Log())
	}
	host.Stop()
	if conn, err := net.Dial("tcp", host.Address); err == nil {
		_ = conn.Close()
		t.Error("a stopped host listens")
	}
	host.Rekey()
	if output, _ := run(); !strings.Contains(output, "Host key verification failed") {
		t.Errorf("after Rekey: %s", output)
	}
	if idle, used := fleet.Hosts[0].Logins(), host.Logins(); idle != 0 || used != 1 {
		t.Errorf("the hosts count %d and %d logins, want 0 and 1", idle, used)
	}
}
