package winrm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/testbed"
	"github.com/berth-cd/berth/internal/testbed/wsman"
)

func TestLogin(t *testing.T) {
	secure, open, domain := wsman.Options{TLS: true, Basic: true}, wsman.Options{Basic: true, AllowUnencrypted: true}, wsman.Options{Domain: "CORP"}
	const wrong = "username: deployer, password: wrong, "
	for name, c := range map[string]struct {
		options    wsman.Options
		typ, login string
		class      step.Class
		failure    string
	}{
		"NTLM":                     {typ: "NTLM", login: plainUser},
		"NTLM, HTTPS":              {options: secure, typ: "NTLM", login: user + ", caCertRef: ca"},
		"NTLM, any certificate":    {options: secure, typ: "NTLM", login: user + ", skipCertChecks: true"},
		"Basic":                    {options: open, typ: "Basic", login: plainUser},
		"Basic, HTTPS":             {options: secure, typ: "Basic", login: user + ", caCertRef: ca"},
		"domain":                   {options: domain, typ: "NTLM", login: plainUser + ", domain: corp"},
		"domain before the user":   {options: domain, typ: "NTLM", login: `username: CORP\deployer, password: right, useSSL: false`},
		"domain after the user":    {options: domain, typ: "NTLM", login: `username: deployer@corp, domain: corp, password: right, useSSL: false`},
		"wrong domain":             {domain, "NTLM", plainUser, step.Authentication, "check domain"},
		"wrong password":           {open, "NTLM", wrong + "useSSL: false", step.Authentication, "refused"},
		"wrong password, HTTPS":    {secure, "NTLM", wrong + "caCertRef: ca", step.Authentication, "refused"},
		"wrong password, Basic":    {secure, "Basic", wrong + "caCertRef: ca", step.Authentication, "refused"},
		"Basic is off":             {wsman.Options{}, "Basic", plainUser, step.Authentication, "does not take Basic"},
		"unencrypted is off":       {wsman.Options{Basic: true}, "Basic", plainUser, step.Authentication, "AllowUnencrypted"},
		"untrusted certificate":    {secure, "NTLM", user, step.Authentication, "caCertRef"},
		"no certificate in secret": {secure, "NTLM", user + ", caCertRef: wrong", step.Unknown, "holds no certificate"},
		"HTTPS to HTTP":            {open, "NTLM", user, step.Unknown, "set useSSL to false"},
		"no shell access":          {wsman.Options{NoShellAccess: true}, "NTLM", plainUser, step.Authorization, "Access is denied"},
	} {
		t.Run(name, func(t *testing.T) {
			server := wsman.Start(t, c.options)
			host := hostFor(t, server, c.typ, c.login)
			conn, err := dial(t, host, server.Port)
			if c.failure != "" {
				wantFailure(t, err, c.class, c.failure)
				if server.Logins() > 1 {
					t.Errorf("the password was tried %d times", server.Logins())
				}
				return
			}
			if err != nil || !conn.Alive(t.Context()) || server.Shells() != 0 {
				t.Fatalf("%v, with %d shells open", err, server.Shells())
			}
			if warned := strings.Contains(host.log.String(), "in clear"); warned != (name == "Basic") {
				t.Errorf("the log is %q", &host.log)
			}
			if c.typ == "Basic" && len(host.hidden) != 1 {
				t.Error("the encoded password is not hidden")
			}
		})
	}
}

func TestWhatIsNotWinRM(t *testing.T) {
	host := hostFor(t, &wsman.Server{}, "Basic", plainUser)
	_, err := dial(t, host, testbed.FreePort(t))
	wantFailure(t, err, step.Connectivity, "refused")
	for status, class := range map[int]step.Class{200: step.Unknown, 307: step.Unknown, 403: step.Authorization, 404: step.Unknown, 503: step.Connectivity} {
		var requests atomic.Int32
		other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
		}))
		_, err := dial(t, host, other.Listener.Addr().(*net.TCPAddr).Port)
		other.Close()
		wantFailure(t, err, class, fmt.Sprint(status))
		if requests.Load() != 1 {
			t.Errorf("%d led to %d requests", status, requests.Load())
		}
	}
}

func TestDocumentFaults(t *testing.T) {
	const auth = "auth: {type: NTLM, spec: {" + user + "}}"
	for document, want := range map[string]string{
		"{parameters: [], " + auth + "}":                                        "",
		"{parameters: [{parameter: ComputerName, value: x}], " + auth + "}":     "parameters",
		"{port: 5985, auth: {type: NTLM, spec: {" + user + ", caCertRef: ca}}}": "over HTTP",
		"{port: 70000, " + auth + "}":                                           "not a port",
		"{auth: {type: Kerberos, spec: {principal: a, realm: b}}}":              "Kerberos",
		"{auth: {type: NTLM, spec: {username: a}}}":                             "password",
		"{auth: {type: NTLM, spec: {" + plainUser + ", caCertRef: secret}}}":    "no effect",
	} {
		_, faults := decode(document)
		if len(faults) != min(1, len(want)) || !strings.Contains(fmt.Sprint(faults), want) {
			t.Errorf("%s: got %v, want %q", document, faults, want)
		}
	}
}

func TestPortAndScheme(t *testing.T) {
	for _, c := range []struct {
		useSSL       *bool
		document, to int
		want         string
	}{
		{nil, 0, 0, "https://[::1]:5986"},
		{nil, 5985, 0, "http://[::1]:5985"},
		{nil, 5986, 0, "https://[::1]:5986"},
		{nil, 1, 0, "https://[::1]:1"},
		{nil, 5985, 2, "http://[::1]:2"},
		{nil, 0, 5985, "https://[::1]:5985"},
		{new(false), 0, 0, "http://[::1]:5985"},
		{new(false), 5986, 0, "http://[::1]:5986"},
		{new(true), 5985, 0, "https://[::1]:5985"},
	} {
		d := winrmDocument{Port: c.document}
		d.Auth.Spec.UseSSL = c.useSSL
		if e, err := d.endpoint(t.Context(), &fakeHost{}, remote.Address{Host: "::1", Port: c.to}); err != nil || e.url().String() != c.want+"/wsman" {
			t.Errorf("%+v: got %s, %v", c, e.url(), err)
		}
	}
}

func TestALinkIsKeptUntilItDrops(t *testing.T) {
	server, c := connect(t, wsman.Options{})
	if !c.Alive(t.Context()) || server.Logins() != 1 {
		t.Fatalf("logged in %d times", server.Logins())
	}
	server.DropConnections()
	for len(c.client.idle[0].readable) == 0 {
		time.Sleep(time.Millisecond)
	}
	if !c.Alive(t.Context()) || server.Logins() != 2 {
		t.Fatalf("logged in %d times", server.Logins())
	}
	server.Stop()
	if c.Alive(t.Context()) {
		t.Error("a host that is down is alive")
	}
}

func TestARefusedPasswordIsNotTriedAgain(t *testing.T) {
	server, c := connect(t, wsman.Options{})
	c.client.endpoint.login.Password, c.client.idle[0].lastUsed = "expired", time.Time{}
	for range 3 {
		wantFailure(t, c.Remove(t.Context(), "file"), step.Authentication, "refused")
	}
	if server.Logins() != 2 || c.Alive(t.Context()) {
		t.Errorf("logged in %d times", server.Logins())
	}
}

func TestShellQuota(t *testing.T) {
	server, c := connect(t, wsman.Options{MaxShells: 2})
	var all sync.WaitGroup
	for range 12 {
		all.Go(func() {
			if s, err := c.openShell(t.Context()); err != nil {
				t.Error(err)
			} else {
				time.Sleep(5 * time.Millisecond)
				s.delete(t.Context())
			}
		})
	}
	all.Wait()
	for range 2 {
		s, err := c.openShell(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer s.delete(t.Context())
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := c.openShell(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("waiting for its own shells: %v", err)
	}
	_, err := dial(t, hostFor(t, server, "NTLM", plainUser), server.Port)
	wantFailure(t, err, step.Connectivity, "quota")
}

func TestACommandIsNeverSentTwice(t *testing.T) {
	server, c := connect(t, wsman.Options{})
	server.LoseAnswers(func(action string) bool { return action == "Command" })
	wantFailure(t, c.Remove(t.Context(), "file"), step.Connectivity, "no answer")
	if lines := server.CommandLines(); len(lines) != 1 {
		t.Errorf("the host ran %q", lines)
	}
}

// The other tests prove something only if the stand-in is as strict as Windows.
func TestTheStandInRefuses(t *testing.T) {
	_, c := connect(t, wsman.Options{})
	ctx := t.Context()
	s, err := c.openShell(ctx)
	if err != nil {
		t.Fatal(err)
	}
	defer s.delete(ctx)
	_, err = shell{c, "other"}.start(ctx, "powershell -Version")
	wantFailure(t, err, step.Connectivity, "shell was not found")
	wantFailure(t, (&command{shell: s, id: "other"}).send(ctx, nil, true), step.Unknown, "command was not found")
	_, err = s.start(ctx, "powershell "+strings.Repeat("x", maxEnvelope))
	wantFailure(t, err, step.Unknown, "MaxEnvelopeSize")
	_, err = c.client.post(ctx, request{action: actionCreate, body: newShell}.envelope(""))
	wantFailure(t, err, step.Unknown, "header is missing")

	var stderr strings.Builder
	o, err := c.execute(ctx, "powershell "+strings.Repeat("x", 8191), func(func([]byte, bool) error) error { return nil }, io.Discard, &stderr)
	if err != nil || o.code != 1 || !strings.Contains(stderr.String(), "too long") {
		t.Errorf("a long command line: %+v, %v, %q", o, err, &stderr)
	}
	for want, spoil := range map[int]func(*link){
		http.StatusBadRequest:   func(l *link) { l.session.Seal([]byte("skipped")) },
		http.StatusUnauthorized: func(l *link) { l.session = nil },
	} {
		l, err := c.client.endpoint.connect(ctx)
		if err != nil {
			t.Fatal(err)
		}
		spoil(l)
		if r, err := l.post(ctx, []byte(identify)); err != nil || r.status != want {
			t.Errorf("got %d, %v; want %d", r.status, err, want)
		}
		l.conn.Close()
	}
}
