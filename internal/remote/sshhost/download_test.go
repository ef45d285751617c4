package sshhost

import (
	"context"
	"crypto/md5"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/testbed"
)

const (
	artifact = "the artifact"
	token    = `"dummy-token" \n $(x) '#`
)

func repository(t *testing.T) *httptest.Server {
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key")+r.Header.Get("Authorization") != "" {
			t.Errorf("the login followed a redirect: %v", r.Header)
		}
		_, _ = io.WriteString(w, artifact)
	}))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		commandLines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, file := range commandLines {
			if content, _ := os.ReadFile(file); strings.Contains(string(content), r.Host) || strings.Contains(string(content), token) {
				t.Errorf("a command line has the request: %q", content)
			}
		}
		status, _ := strconv.Atoi(r.URL.Path[1:])
		_, password, _ := r.BasicAuth()
		switch {
		case r.Header.Get("X-Key") != token && password != "dummy":
			w.WriteHeader(http.StatusUnauthorized)
		case status != 0:
			w.WriteHeader(status)
		case r.URL.Path == "/here":
			http.Redirect(w, r, "file", http.StatusFound)
		case r.URL.Path == "/away":
			http.Redirect(w, r, storage.URL, http.StatusTemporaryRedirect)
		case r.URL.Path == "/local":
			http.Redirect(w, r, "file:///dev/null", http.StatusFound)
		case r.URL.Path == "/cut":
			w.Header().Set("Content-Length", "100")
			fallthrough
		default:
			_, _ = io.WriteString(w, artifact)
		}
	}))
	t.Cleanup(storage.Close)
	t.Cleanup(server.Close)
	return server
}

func TestDownload(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"curl", "wget"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath(tool); err != nil {
				t.Skip("needs " + tool)
			}
			f, server := newFixture(t), repository(t)
			f.onlyTools("sh cat mktemp wc stat chown chmod mv rm sha256sum", tool)
			f.write("file", "old")
			conn := f.connect()
			file := remote.File{Path: "file", Size: -1}
			get := func(file remote.File, url string) error {
				err := conn.Download(t.Context(), file, step.Download{URL: url + "?dummy-query={a,b}[1-2] x", Header: http.Header{"X-Key": {token}}})
				if err != nil && strings.Contains(err.Error(), "dummy") {
					t.Errorf("%q shows the request", err)
				}
				return err
			}
			untrusted := httptest.NewUnstartedServer(nil)
			untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
			untrusted.StartTLS()
			defer untrusted.Close()
			for path, class := range map[string]step.Class{"401": step.Authentication, "403": step.Authorization, "404": step.Unknown, "500": step.Connectivity, "204": step.Unknown} {
				wantFailure(t, get(file, server.URL+"/"+path), class, path, server.Listener.Addr().String())
			}
			wantFailure(t, get(file, server.URL+"/cut"), step.Connectivity)
			wantFailure(t, get(file, server.URL+"/local"), step.Unknown, "http://")
			wantFailure(t, get(file, untrusted.URL), step.Connectivity, "certificate")
			wantFailure(t, get(file, fmt.Sprint("http://127.0.0.1:", testbed.FreePort(t))), step.Connectivity, "cannot reach")
			for want, file := range map[string]remote.File{
				"should have 3":  {Path: "file", Size: 3},
				"should be 00":   {Path: "file", Size: -1, Checksum: step.Checksum{Algorithm: "sha256", Hex: "00"}},
				"install md5sum": {Path: "file", Size: -1, Checksum: step.Checksum{Algorithm: "md5", Hex: fmt.Sprintf("%x", md5.Sum([]byte(artifact)))}},
			} {
				wantFailure(t, get(file, server.URL+"/file"), step.Unknown, want)
			}
			f.wantFile("file", "old", 0o600)

			file.Size, file.Checksum = int64(len(artifact)), step.Checksum{Algorithm: "sha256", Hex: fmt.Sprintf("%x", sha256.Sum256([]byte(artifact)))}
			for _, path := range []string{"/here", "/away"} {
				f.write("file", "old")
				must(t, get(file, server.URL+path))
				f.wantFile("file", artifact, 0o600)
			}
			must(t, conn.Download(t.Context(), file, step.Download{URL: strings.Replace(server.URL, "//", "//user:dummy@", 1) + "/away"}))
		})
	}
}

func TestDownloadThatCannotEnd(t *testing.T) {
	t.Parallel()
	asked, hungUp := make(chan bool), make(chan bool)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/loop" {
			http.Redirect(w, r, "/loop", http.StatusFound)
			return
		}
		asked <- true
		<-r.Context().Done()
		hungUp <- true
	}))
	defer server.Close()
	f := newFixture(t)
	f.write("file", "old")
	conn, file := f.connect(), remote.File{Path: "file", Size: -1}
	wantFailure(t, conn.Download(t.Context(), file, step.Download{URL: server.URL + "/loop"}), step.Unknown, "redirects more than")
	wantFailure(t, conn.Download(t.Context(), file, step.Download{URL: server.URL, Header: http.Header{"A": {"b\nEND"}}}), step.Unknown, "line break")

	ctx, cancel := context.WithCancel(t.Context())
	result := inBackground(func() error { return conn.Download(ctx, file, step.Download{URL: server.URL}) })
	<-asked
	cancel()
	if <-hungUp; !errors.Is(<-result, context.Canceled) {
		t.Error("the download was not cancelled")
	}
	f.wantFile("file", "old", 0o600)

	result = inBackground(func() error { return conn.Download(t.Context(), file, step.Download{URL: server.URL}) })
	<-asked
	f.Stop()
	<-hungUp
	wantFailure(t, <-result, step.Connectivity, "lost")
	eventually(t, "the host cleaned up", func() bool { return f.temps() == nil })

	f.Start()
	f.onlyTools("sh mktemp rm")
	wantFailure(t, f.connect().Download(t.Context(), file, step.Download{URL: server.URL}), step.Unknown, "install curl")
	f.wantFile("file", "old", 0o600)
}
