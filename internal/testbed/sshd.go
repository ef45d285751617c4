package testbed

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
)

// SSHFleet is a number of OpenSSH servers that one user may log in to with one key.
// Their sessions never have root's privileges, and share the test's file system.
type SSHFleet struct {
	User, KeyFile string
	Hosts         []*SSHHost
}

// SSHHost is a port on which each connection gets an sshd of its own, as under inetd.
type SSHHost struct {
	// Address is "127.0.0.1:PORT".
	Address string
	Port    int
	// Home is the $HOME of its sessions.
	Home string
	// HostKey is a line of a .pub file.
	HostKey string

	t               testing.TB
	dir, authorized string
	account         sshAccount
	listener        net.Listener
	hangUp          chan struct{}
	serving         sync.WaitGroup
}

const sshdConfig = `%s
HostKey "%s"
AuthorizedKeysFile "%s"
SetEnv "HOME=%s"
StrictModes no
PermitUserRC no
PasswordAuthentication no
KbdInteractiveAuthentication no
DisableForwarding yes
Subsystem sftp internal-sftp
`

// SSHHosts starts n hosts, which last until the test ends.
func SSHHosts(t testing.TB, n int) *SSHFleet {
	t.Helper()
	dir, err := os.MkdirTemp("", "berth-sshd-") //nolint:usetesting // The name of t.TempDir may have characters that sshd expands.
	mustSSH(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	account := newSSHAccount(t, dir)
	fleet := &SSHFleet{User: account.name, KeyFile: filepath.Join(dir, "id")}
	writeSSHKey(t, fleet.KeyFile)
	for i := range n {
		h := &SSHHost{t: t, Address: loopback + ":0", dir: filepath.Join(dir, fmt.Sprint("host", i)), authorized: fleet.KeyFile + ".pub", account: account}
		h.Home = filepath.Join(h.dir, "home")
		mustSSH(t, os.MkdirAll(h.Home, 0o700))
		h.Configure()
		h.Rekey()
		t.Cleanup(func() {
			h.Stop()
			killProcessesAtHome(h.Home)
		})
		fleet.Hosts = append(fleet.Hosts, h)
	}
	return fleet
}

// Configure gives later connections these lines of sshd_config, which beat the usual ones.
func (h *SSHHost) Configure(lines ...string) {
	h.t.Helper()
	config := fmt.Appendf(nil, sshdConfig, strings.Join(lines, "\n"), h.path("key"), h.authorized, h.Home)
	mustSSH(h.t, os.WriteFile(h.path("config"), config, 0o600))
}

// Start has a stopped host listen on its port again.
func (h *SSHHost) Start() {
	h.t.Helper()
	if h.listener != nil {
		return
	}
	listener, err := net.Listen("tcp", h.Address)
	mustSSH(h.t, err)
	if h.Port == 0 {
		h.Address, h.Port = listener.Addr().String(), listener.Addr().(*net.TCPAddr).Port
		issuedPorts.Store(h.Port, true)
	}
	hangUp := make(chan struct{})
	h.listener, h.hangUp = listener, hangUp
	h.serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			h.serving.Go(func() {
				if err := h.serve(conn.(*net.TCPConn), hangUp); err != nil {
					h.t.Errorf("testbed: sshd: %v", err)
				}
			})
		}
	})
}

// Stop closes the port and the open connections. What their sessions started runs on.
func (h *SSHHost) Stop() {
	if h.listener == nil {
		return
	}
	_ = h.listener.Close()
	close(h.hangUp)
	h.serving.Wait()
	h.listener = nil
}

// Rekey restarts the host with a new host key.
func (h *SSHHost) Rekey() {
	h.t.Helper()
	h.Stop()
	h.HostKey = writeSSHKey(h.t, h.path("key"))
	h.Start()
}

// Logins counts the logins that the host has accepted. One is sure to count once it has run a command.
func (h *SSHHost) Logins() int { return strings.Count("\n"+h.Log(), "\nAccepted ") }

// Log is all that the host's sshd has logged.
func (h *SSHHost) Log() string {
	log, err := os.ReadFile(h.path("log"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		h.t.Errorf("testbed: %v", err)
	}
	return string(log)
}

func (h *SSHHost) path(name string) string { return filepath.Join(h.dir, name) }

// writeSSHKey makes a key file and its .pub, and returns the line in the latter.
func writeSSHKey(t testing.TB, file string) string {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	mustSSH(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	mustSSH(t, err)
	public, err := ssh.NewPublicKey(private.Public())
	mustSSH(t, err)
	line := ssh.MarshalAuthorizedKey(public)
	mustSSH(t, errors.Join(os.WriteFile(file, pem.EncodeToMemory(block), 0o600), os.WriteFile(file+".pub", line, 0o600)))
	return string(bytes.TrimSpace(line))
}

func mustSSH(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("testbed: sshd: %v", err)
	}
}
