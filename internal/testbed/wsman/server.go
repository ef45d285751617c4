// Package wsman is a stand-in for the WinRM service of a Windows host, written from MS-WSMV and
// MS-NLMP. Its shells run real PowerShell. It shares no code with Berth's client.
package wsman

import (
	"cmp"
	"context"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/berth-cd/berth/internal/testbed"
)

// Options are the host's settings. The zero value is a default Windows host: NTLM over HTTP, with
// encrypted messages only.
type Options struct {
	// TLS serves HTTPS, where an NTLM login must be bound to the certificate (CbtHardeningLevel Strict).
	TLS bool
	// Basic allows Basic logins, which over HTTP need AllowUnencrypted too.
	Basic            bool
	AllowUnencrypted bool
	// Domain is the user's. By default the account is a local one.
	Domain string
	// NoShellAccess lets the user log in, but not open a shell.
	NoShellAccess bool
	// MaxShells is MaxShellsPerUser, by default 30.
	MaxShells int
	// MaxTimeout cuts short the OperationTimeout of a Receive.
	MaxTimeout time.Duration
	// Port is by default a free one.
	Port int
}

// Server is a running host.
type Server struct {
	// Address is as in "127.0.0.1:5985".
	Address string
	Port    int
	// Home is the user's USERPROFILE.
	Home           string
	User, Password string
	// CA is the PEM certificate to trust if the host serves HTTPS, and CAFile holds it.
	CA, CAFile string

	pwsh    string
	options Options
	http    *httptest.Server
	// temp keeps PowerShell's own files out of Home.
	temp string

	mu           sync.Mutex
	shells       map[string]shell
	commandLines []string
	logins       int
	loseAnswer   func(action string) bool
	lateAnswer   func(action string) bool
	processes    sync.WaitGroup
}

type peerKey struct{}

// Start starts a host on loopback for the length of the test, which it skips if pwsh is not installed.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	testbed.Need(t, "pwsh")
	options.MaxShells = cmp.Or(options.MaxShells, 30)
	options.MaxTimeout = cmp.Or(options.MaxTimeout, time.Minute)
	s := &Server{Home: t.TempDir(), User: "deployer", Password: "dummy-pässword", options: options, temp: t.TempDir(), shells: map[string]shell{}}
	s.pwsh = testbed.Tool(t, "pwsh")
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: options.Port})
	if err != nil {
		t.Fatalf("wsman: %v", err)
	}
	s.Address, s.Port = listener.Addr().String(), listener.Addr().(*net.TCPAddr).Port
	s.http = &httptest.Server{Listener: listener, Config: &http.Server{
		Handler:  http.HandlerFunc(s.serve),
		ErrorLog: log.New(io.Discard, "", 0),
		ConnContext: func(ctx context.Context, _ net.Conn) context.Context {
			return context.WithValue(ctx, peerKey{}, new(peer))
		},
	}}
	t.Cleanup(s.Stop)
	if !options.TLS {
		s.http.Start()
		return s
	}
	s.http.StartTLS()
	s.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.http.Certificate().Raw}))
	s.CAFile = filepath.Join(s.temp, "ca.pem")
	if err := os.WriteFile(s.CAFile, []byte(s.CA), 0o600); err != nil {
		t.Fatalf("wsman: %v", err)
	}
	return s
}

// Stop takes the host down, with its processes.
func (s *Server) Stop() {
	s.http.Config.Close()
	s.mu.Lock()
	for _, shell := range s.shells {
		shell.kill()
	}
	s.shells = nil
	s.mu.Unlock()
	s.http.Close()
	s.processes.Wait()
}

// DropConnections closes every TCP connection. Shells live on.
func (s *Server) DropConnections() { s.http.CloseClientConnections() }

// LoseAnswers has the host act on a request and then hang up, whenever lose says so. It is given the
// last word of the action, such as Send.
func (s *Server) LoseAnswers(lose func(action string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loseAnswer = lose
}

// TimeOut has the host act on a request and yet answer that it timed out, as one under load may,
// whenever late says so.
func (s *Server) TimeOut(late func(action string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lateAnswer = late
}

// Shells is the number of shells that are open.
func (s *Server) Shells() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.shells)
}

// Logins is the number of times that a password was checked.
func (s *Server) Logins() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logins
}

// CommandLines are those of all commands so far, as process auditing would record them.
func (s *Server) CommandLines() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.commandLines)
}
