package sshhost

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/testbed"
	"github.com/berth-cd/berth/internal/testbed/gitserver"
)

func newSigner(t testing.TB) ssh.Signer {
	_, private, _ := ed25519.GenerateKey(nil)
	signer, err := ssh.NewSignerFromKey(private)
	must(t, err)
	return signer
}

func line(key ssh.PublicKey) string { return string(ssh.MarshalAuthorizedKey(key)) }

func certify(t testing.TB, authority ssh.Signer, key ssh.PublicKey, kind uint32, principal string) string {
	certificate := &ssh.Certificate{Key: key, CertType: kind, ValidPrincipals: []string{principal}, ValidBefore: ssh.CertTimeInfinity}
	must(t, certificate.SignCert(rand.Reader, authority))
	return line(certificate)
}

// serve handles each connection to a new listener, and returns that.
func serve(t testing.TB, network, address string, handle func(net.Conn)) net.Listener {
	listener, err := net.Listen(network, address)
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener
}

// divert has the fixture dial something other than its sshd.
func (f *fixture) divert(handle func(net.Conn)) {
	f.to.Port = serve(f.t, "tcp", "127.0.0.1:0", handle).Addr().(*net.TCPAddr).Port
}

func wantKeyRefused(t testing.TB, err error, refused bool, parts ...string) {
	t.Helper()
	wantFailure(t, err, step.Authentication, parts...)
	if errors.Is(err, remote.ErrKeyRefused) != refused {
		t.Errorf("%q: wraps ErrKeyRefused is not %t", err, refused)
	}
}

func TestKeyAndCertificate(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.to.Port = 0
	key, authority := gitserver.NewKey(t), newSigner(t)
	f.engine.secrets["key"] = key.PEM
	f.logInBy("KeyReference", "key", "key")
	_, err := f.dial()
	wantKeyRefused(t, err, true, f.fleet.User)
	f.Configure("MaxAuthTries 1")
	_, err = f.dial()
	wantKeyRefused(t, err, true)

	signer, err := ssh.ParsePrivateKey([]byte(key.PEM))
	must(t, err)
	f.write("id", key.PEM)
	f.write("id-cert.pub", certify(t, authority, signer.PublicKey(), ssh.UserCert, f.fleet.User))
	f.write("authority", line(authority.PublicKey()))
	f.Configure("TrustedUserCAKeys " + f.path("authority"))
	f.logInBy("KeyPath", "keyPath", f.path("id"))
	f.connect()

	f.logInBy("Password", "password", "key")
	_, err = f.dial()
	wantKeyRefused(t, err, false, "for no password", "publickey")
}

func TestUserIsTheLocalOneByDefault(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure("LogLevel DEBUG")
	f.fleet.User = ""
	f.logInBy("KeyPath", "keyPath", f.fleet.KeyFile)
	local, err := user.Current()
	must(t, err)
	// Whether it is let in depends on who runs the tests.
	if _, _ = f.dial(); !strings.Contains(f.Log(), "for user "+local.Username+" ") {
		t.Errorf("%s did not try to log in:\n%s", local.Username, f.Log())
	}
}

func TestAgent(t *testing.T) {
	f := newFixture(t)
	f.logInBy("Agent", "key", "")
	_, err := f.dial()
	wantKeyRefused(t, err, false, "SSH_AUTH_SOCK is not set")

	socket := filepath.Join(t.TempDir(), "agent")
	t.Setenv("SSH_AUTH_SOCK", socket)
	_, err = f.dial()
	wantKeyRefused(t, err, false, "none answers")

	keyring := agent.NewKeyring()
	serve(t, "unix", socket, func(conn net.Conn) { _ = agent.ServeAgent(keyring, conn) })
	_, err = f.dial()
	wantKeyRefused(t, err, false, "no keys")

	add := func(pem []byte) {
		key, err := ssh.ParseRawPrivateKey(pem)
		must(t, err)
		must(t, keyring.Add(agent.AddedKey{PrivateKey: key}))
	}
	add([]byte(gitserver.NewKey(t).PEM))
	_, err = f.dial()
	wantKeyRefused(t, err, true)

	authorized, err := os.ReadFile(f.fleet.KeyFile)
	must(t, err)
	add(authorized)
	must(t, f.connect().Remove(t.Context(), "file"))
}

// Only root's sshd can check a password, so this server is the library's.
func TestPassword(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		plain                     bool
		prompt, password, failure string
		changed                   bool
		sent                      int32
	}{
		"plain":            {plain: true, password: "dummy\n", sent: 1},
		"prompted":         {prompt: "Password: ", password: "dummy", sent: 1},
		"wrong, both ways": {plain: true, prompt: "Password: ", password: "other", failure: "password was refused", sent: 1},
		"wrong, prompted":  {prompt: "Password: ", password: "other", failure: "password was refused", sent: 1},
		"another question": {prompt: "Code: ", password: "dummy", failure: `"Code:"`},
		"changed host key": {plain: true, password: "dummy", changed: true, failure: "has changed"},
	} {
		t.Run(name, func(t *testing.T) {
			var sent atomic.Int32
			check := func(password string) error {
				if sent.Add(1); password != "dummy" {
					return errors.New("wrong")
				}
				return nil
			}
			var config ssh.ServerConfig
			config.AddHostKey(newSigner(t))
			if c.plain {
				config.PasswordCallback = func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
					return nil, check(string(password))
				}
			}
			if c.prompt != "" {
				config.KeyboardInteractiveCallback = func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
					answers, err := ask("", "", []string{c.prompt}, []bool{false})
					if err != nil {
						return nil, err
					}
					return nil, check(answers[0])
				}
			}
			f := newFixture(t)
			f.divert(func(conn net.Conn) {
				if server, _, _, err := ssh.NewServerConn(conn, &config); err == nil {
					_ = server.Wait()
				}
			})
			f.engine.secrets["password"] = c.password
			f.logInBy("Password", "password", "password")
			if c.changed {
				f.to.HostKey = f.HostKey
			}
			if _, err := f.dial(); c.failure != "" {
				wantKeyRefused(t, err, false, c.failure)
			} else {
				must(t, err)
			}
			if sent.Load() != c.sent {
				t.Errorf("the password was sent %d times, want %d", sent.Load(), c.sent)
			}
		})
	}
}

func TestUnreachableHosts(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.to.Port = testbed.FreePort(t)
	_, err := Dial(t.Context(), f.engine, f.to)
	wantFailure(t, err, step.Connectivity, "refused")

	f.divert(func(conn net.Conn) { _, _ = io.WriteString(conn, "SSH-2.0-Leaving\r\n") })
	_, err = f.dial()
	wantFailure(t, err, step.Connectivity)

	ctx, cancel := context.WithCancel(t.Context())
	f.divert(func(conn net.Conn) {
		cancel()
		_, _ = io.Copy(io.Discard, conn)
	})
	if _, err = Dial(ctx, f.engine, f.to); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	f.patience.login = 50 * time.Millisecond
	_, err = f.dial()
	wantFailure(t, err, step.Connectivity, "did not answer")
}

type gate struct {
	io.Writer
	shut *atomic.Bool
}

func (g gate) Write(p []byte) (int, error) {
	if g.shut.Load() {
		return len(p), nil
	}
	return g.Writer.Write(p)
}

func TestSilentHostIsNoticedAndAQuietOneKept(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var silent atomic.Bool
	f.divert(func(client net.Conn) {
		if server, err := net.Dial("tcp", f.Address); err == nil {
			defer server.Close()
			go func() { _, _ = io.Copy(gate{client, &silent}, server) }()
			_, _ = io.Copy(server, client)
		}
	})
	f.patience.silence = 2 * time.Second
	conn := f.connect()
	_, err := run(t.Context(), conn, remote.Script{Text: "sleep 2.2"})
	must(t, err)
	silent.Store(true)
	wantFailure(t, conn.Remove(t.Context(), "file"), step.Connectivity, "lost")
}
