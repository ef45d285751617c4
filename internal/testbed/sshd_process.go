package testbed

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// An sshAccount is the user that sshd runs as, and so the only one that it can log in.
type sshAccount struct {
	name string
	// sshd is the command that starts sshd as that user.
	sshd []string
}

// As root, sshd would need a system user and a folder in /var. So it gets a list of users of its own,
// and a namespace in which root's files belong to an ordinary user.
const asOrdinaryUser = `mount --no-mtab --bind "$0" /etc/passwd && exec unshare --map-user=2000 --map-group=2000 "$@"`

func newSSHAccount(t testing.TB, dir string) sshAccount {
	t.Helper()
	sshd := Tool(t, "sshd")
	if os.Getuid() != 0 {
		current, err := user.Current()
		mustSSH(t, err)
		return sshAccount{current.Username, []string{sshd}}
	}
	passwd := filepath.Join(dir, "passwd")
	mustSSH(t, os.WriteFile(passwd, fmt.Appendf(nil, "berth-test:x:2000:2000::%s:/bin/bash\n", dir), 0o600))
	command := []string{"unshare", "--map-root-user", "--mount", "sh", "-c", asOrdinaryUser, passwd, sshd}
	if output, err := exec.Command(command[0], append(command[1:], "-V")...).CombinedOutput(); err != nil {
		t.Fatalf("testbed: as root, sshd needs user namespaces; allow them, or test as another user: %v\n%s", err, output)
	}
	return sshAccount{"berth-test", command}
}

// serve runs an sshd on the connection, until either side hangs up.
func (h *SSHHost) serve(conn *net.TCPConn, hangUp <-chan struct{}) error {
	defer conn.Close()
	socket, err := conn.File()
	if err != nil {
		return err
	}
	defer socket.Close()
	args := slices.Concat(h.account.sshd[1:], []string{"-i", "-f", h.path("config"), "-E", h.path("log")})
	cmd := (&site{dir: h.dir}).command(nil, h.account.sshd[0], args...)
	cmd.Stdin, cmd.Stdout = socket, socket
	// Ctrl-C in a test of the command line must not reach the host.
	cmd.SysProcAttr.Setsid = true
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait()
	}()
	select {
	case <-exited:
		return nil
	case <-hangUp:
	}
	// Unlike Close, these reach sshd's copies of the socket too.
	_, _ = conn.CloseWrite(), conn.CloseRead()
	select {
	case <-exited:
	case <-time.After(5 * time.Second):
		_ = cmd.Process.Kill()
		<-exited
	}
	return nil
}

// killProcessesAtHome ends what a host's sessions left running, which only their $HOME tells. It needs /proc.
func killProcessesAtHome(home string) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == os.Getpid() {
			continue
		}
		environ, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "environ"))
		environ = append([]byte{0}, environ...)
		if bytes.Contains(environ, []byte("\x00HOME="+home+"\x00")) && bytes.Contains(environ, []byte("\x00SSH_CONNECTION=")) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}
