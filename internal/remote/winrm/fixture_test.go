package winrm

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/testbed/wsman"
	"github.com/berth-cd/berth/internal/tree"
)

type fakeHost struct {
	step.Host
	document json.RawMessage
	secrets  map[string]string
	hidden   []string
	log      strings.Builder
}

func (h *fakeHost) Credential(context.Context, string) (step.Connector, bool, error) {
	return step.Connector{Type: Type, Spec: h.document}, true, nil
}

func (h *fakeHost) Secret(_ context.Context, ref string) (string, error) { return h.secrets[ref], nil }

func (h *fakeHost) Hide(_ context.Context, values ...string) error {
	h.hidden = append(h.hidden, values...)
	return nil
}

func (h *fakeHost) OpenLog(string, string) io.WriteCloser { return h }
func (h *fakeHost) Write(data []byte) (int, error)        { return h.log.Write(data) }
func (h *fakeHost) Close() error                          { return nil }

func decode(document string) (spec any, faults diag.List) {
	spec = Credential().Decode(tree.Parse("login.yaml", []byte(document))[0].Root, "spec", &faults)
	return spec, faults
}

// hostFor has a document with the given auth.type and auth.spec.
func hostFor(t testing.TB, server *wsman.Server, typ, login string) *fakeHost {
	t.Helper()
	spec, faults := decode(fmt.Sprintf("{auth: {type: %s, spec: {%s}}}", typ, login))
	document, err := json.Marshal(spec)
	if err != nil || len(faults) > 0 {
		t.Fatal(err, faults)
	}
	return &fakeHost{document: document, secrets: map[string]string{"right": server.Password + "\n", "wrong": "dummy", "ca": server.CA}}
}

func dial(t testing.TB, host *fakeHost, port int) (*connection, error) {
	c, err := Dial(t.Context(), host, remote.Address{Host: "127.0.0.1", Port: port, CredentialsRef: "login"})
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { c.Close() })
	return c.(*connection), nil
}

const (
	user      = "username: deployer, password: right"
	plainUser = user + ", useSSL: false"
)

// connect fails the test if it ends with a shell open.
func connect(t testing.TB, options wsman.Options) (*wsman.Server, *connection) {
	t.Helper()
	server := wsman.Start(t, options)
	t.Cleanup(func() {
		if open := server.Shells(); open != 0 {
			t.Errorf("%d shells were left open", open)
		}
	})
	c, err := dial(t, hostFor(t, server, "NTLM", plainUser), server.Port)
	if err != nil {
		t.Fatal(err)
	}
	return server, c
}

func wantFailure(t *testing.T, err error, class step.Class, text string) {
	t.Helper()
	if f := step.FailureOf(err); f == nil || f.Class != class || !strings.Contains(f.Message, text) {
		t.Errorf("got %+v, want a failure of class %s with %q", f, class, text)
	}
}

func put(t *testing.T, path, content string, mode os.FileMode) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), mode); err != nil {
		t.Fatal(err)
	}
}

// wantOnly checks that a folder has one file, with that content.
func wantOnly(t *testing.T, dir, name, content string) {
	t.Helper()
	entries, _ := os.ReadDir(dir)
	got, err := os.ReadFile(dir + "/" + name)
	if len(entries) != 1 || err != nil || string(got) != content {
		t.Errorf("the folder has %v, and %s has %.40q (%v); want only that, with %.40q", entries, name, got, err, content)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(data []byte) (int, error) { return f(data) }
