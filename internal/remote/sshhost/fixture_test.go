package sshhost

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/testbed"
)

// TestMain keeps the tests from the user's known_hosts and agent.
func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "berth-home-")
	if err != nil || os.Setenv("HOME", home) != nil || os.Unsetenv("SSH_AUTH_SOCK") != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	m.Run()
}

// engine is the part of a step.Host that Dial uses.
type engine struct {
	step.Host
	document string
	secrets  map[string]string

	mu      sync.Mutex
	entries map[ledger.Key]ledger.Entry
	log     output
}

func (e *engine) Credential(context.Context, string) (step.Connector, bool, error) {
	return step.Connector{Type: "SSHKey", Spec: []byte(e.document)}, true, nil
}
func (e *engine) Secret(_ context.Context, ref string) (string, error) { return e.secrets[ref], nil }
func (e *engine) Hide(context.Context, ...string) error                { return nil }
func (e *engine) OpenLog(string, string) io.WriteCloser                { return &e.log }

func (e *engine) Entry(_ context.Context, key ledger.Key) (ledger.Entry, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	entry := e.entries[key]
	entry.Key = key
	return entry, nil
}

func (e *engine) SaveEntry(_ context.Context, entry ledger.Entry) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.entries[entry.Key] = entry
	return nil
}

// output may be read while it is written.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (o *output) Close() error { return nil }

type fixture struct {
	*testbed.SSHHost
	t        testing.TB
	fleet    *testbed.SSHFleet
	engine   *engine
	to       remote.Address
	patience patience
}

func newFixture(t testing.TB) *fixture {
	fleet := testbed.SSHHosts(t, 1)
	f := &fixture{
		SSHHost: fleet.Hosts[0], t: t, fleet: fleet,
		engine:   &engine{secrets: map[string]string{}, entries: map[ledger.Key]ledger.Entry{}},
		to:       remote.Address{Host: "127.0.0.1", Port: fleet.Hosts[0].Port, CredentialsRef: "login"},
		patience: patience{login: time.Minute, silence: time.Minute, interrupt: time.Minute, answer: time.Minute},
	}
	f.logInBy("KeyPath", "keyPath", fleet.KeyFile)
	return f
}

func (f *fixture) logInBy(credentialType, key, value string) {
	f.engine.document = fmt.Sprintf(`{"port": %d, "auth": {"type": "SSH", "spec": {"credentialType": %q, "spec": {"userName": %q, %q: %q}}}}`,
		f.Port, credentialType, f.fleet.User, key, value)
}

func (f *fixture) dial() (remote.Connection, error) {
	conn, err := f.patience.dial(f.t.Context(), f.engine, f.to)
	if err == nil {
		f.t.Cleanup(func() { _ = conn.Close() })
	}
	return conn, err
}

func (f *fixture) connect() remote.Connection {
	f.t.Helper()
	conn, err := f.dial()
	if err != nil {
		f.t.Fatalf("%v\n%s", err, f.Log())
	}
	return conn
}

func (f *fixture) path(name string) string { return filepath.Join(f.Home, name) }

func (f *fixture) write(name, content string) {
	f.t.Helper()
	writeFile(f.t, f.path(name), content)
}

func (f *fixture) read(name string) string {
	content, _ := os.ReadFile(f.path(name))
	return string(content)
}

// onlyTools leaves the sessions no other programs. It needs Bash for a login shell.
func (f *fixture) onlyTools(names ...string) {
	f.write(".bashrc", fmt.Sprintf(`mkdir -p ~/bin; for name in %s; do [ -e ~/bin/$name ] || ln -s "$(command -v $name)" ~/bin; done; PATH=~/bin`, strings.Join(names, " ")))
}

func (f *fixture) temps() []string {
	found, _ := filepath.Glob(f.path(".berth-*"))
	return found
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFailure(t testing.TB, err error, class step.Class, parts ...string) {
	t.Helper()
	failure := step.FailureOf(err)
	if failure == nil || failure.Class != class {
		t.Fatalf("got %+v, want a failure of class %s with %q", failure, class, parts)
	}
	for _, part := range parts {
		if !strings.Contains(failure.Message, part) {
			t.Errorf("%q lacks %q", failure.Message, part)
		}
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func inBackground(work func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- work() }()
	return result
}
