package winrm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/testbed/wsman"
)

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func TestUploadVouchesOnlyForAWholeFile(t *testing.T) {
	content := noise(2 * chunkSize)
	whole := func() io.Reader { return strings.NewReader(content) }
	for want, c := range map[string]struct {
		content io.Reader
		extra   int
	}{
		"":            {content: iotest.DataErrReader(whole())},
		"mismatch":    {content: iotest.DataErrReader(io.MultiReader(whole(), iotest.ErrReader(errors.New("mismatch"))))},
		"cut: EOF":    {content: io.MultiReader(whole(), iotest.ErrReader(fmt.Errorf("cut: %w", io.EOF)))},
		"ended after": {whole(), 1},
		"more than":   {whole(), -1},
	} {
		var sent []byte
		err := upload(remote.File{Size: int64(len(content) + c.extra)}, c.content)(func(data []byte, _ bool) error {
			sent = append(sent, data...)
			return nil
		})
		vouched := bytes.HasSuffix(sent, appendField([]byte("\r\n\r\n"), fmt.Appendf(nil, "%x", sha256.Sum256([]byte(content)))))
		if vouched != (want == "") || (err == nil) != vouched || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: vouched %t, with %v", want, vouched, err)
		}
	}
}

func TestPowerShellWriteReadRemove(t *testing.T) {
	t.Parallel()
	server, c := connect(t, wsman.Options{})
	ctx, content, link := t.Context(), noise(3*chunkSize+5), filepath.Join(t.TempDir(), "[link]")
	put(t, filepath.Join(server.Home, awkward), "old", 0o600)
	if err := os.Symlink(filepath.Join(server.Home, awkward), link); err != nil {
		t.Fatal(err)
	}
	if err := c.Write(ctx, remote.File{Path: link, Size: int64(len(content))}, strings.NewReader(content)); err != nil {
		t.Fatal(err)
	}
	wantOnly(t, server.Home, awkward, content)
	part, err := c.Read(ctx, awkward, 10, 9000)
	if err != nil || !part.Exists || part.Size != int64(len(content)) || string(part.Content) != content[10:9010] {
		t.Errorf("read %d of %d bytes, %v", len(part.Content), part.Size, err)
	}
	if err := c.Remove(ctx, awkward); err != nil {
		t.Error(err)
	}
	if part, err := c.Read(ctx, awkward, 0, 1); err != nil || part.Exists {
		t.Errorf("after Remove: %+v, %v", part, err)
	}
	wantFailure(t, c.Remove(ctx, server.Home), step.Unknown, "it is a folder")
}

func TestPowerShellFailedWriteChangesNothing(t *testing.T) {
	t.Parallel()
	server, c := connect(t, wsman.Options{})
	content := noise(4 * chunkSize)
	put(t, filepath.Join(server.Home, "app"), "old", 0o600)
	write := func(ctx context.Context, path string, after io.Reader) error {
		defer wantOnly(t, server.Home, "app", "old")
		return c.Write(ctx, remote.File{Path: path, Size: int64(len(content))}, io.MultiReader(strings.NewReader(content), after))
	}
	end, locked := strings.NewReader(""), filepath.Join(t.TempDir(), "locked")
	put(t, locked, "old", 0o400)
	wantFailure(t, write(t.Context(), "absent/app", end), step.Unknown, "absent does not exist")
	wantFailure(t, write(t.Context(), server.Home, end), step.Unknown, "it is a folder")
	wantFailure(t, write(t.Context(), locked, end), step.Authorization, "denied")
	wantFailure(t, write(t.Context(), "app", iotest.ErrReader(step.Fail(step.Timeout, "mismatch"))), step.Timeout, "mismatch")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := write(ctx, "app", readerFunc(func([]byte) (int, error) { cancel(); return 0, ctx.Err() })); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	var sends atomic.Int32
	server.LoseAnswers(func(action string) bool { return action == "Send" && sends.Add(1) == 3 })
	wantFailure(t, write(t.Context(), "app", end), step.Connectivity, "no answer")
}

func TestPowerShellDownload(t *testing.T) {
	t.Parallel()
	server, c := connect(t, wsman.Options{})
	content := noise(1 << 20)
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization")+r.Header.Get("X-Key") != "" {
			t.Errorf("the login followed a redirect: %v", r.Header)
		}
		fmt.Fprint(w, content)
	}))
	defer storage.Close()
	repository := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer dummy", r.URL.Path == "/private":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/first":
			http.Redirect(w, r, "/second", http.StatusFound)
		case r.URL.Path == "/second":
			http.Redirect(w, r, storage.URL, http.StatusTemporaryRedirect)
		case r.URL.Path == "/cut":
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "short")
		default:
			fmt.Fprint(w, "other")
		}
	}))
	defer repository.Close()
	file := remote.File{Path: awkward, Size: -1, Checksum: step.Checksum{Algorithm: "sha256", Hex: fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}}
	download := func(path string) error {
		defer wantOnly(t, server.Home, awkward, content)
		err := c.Download(t.Context(), file, step.Download{URL: repository.URL + path + "?signature=1", Header: http.Header{"Authorization": {"Bearer dummy"}, "X-Key": {"dummy"}}})
		if strings.Contains(fmt.Sprint(err), "signature") {
			t.Errorf("the URL shows in %v", err)
		}
		return err
	}
	if err := download("/first"); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, download("/private"), step.Authentication, "401")
	wantFailure(t, download("/cut"), step.Connectivity, "cannot download")
	wantFailure(t, download("/other"), step.Unknown, "checksum")
	file.Size = 6
	wantFailure(t, download("/other"), step.Unknown, "5 bytes arrived")
}

// The peaks are those of the whole run so far, in KiB on Linux. Go's includes the stand-in.
func BenchmarkWrite(b *testing.B) {
	for _, size := range []int64{10 << 20, 100 << 20, 400 << 20} {
		b.Run(fmt.Sprint(size>>20, "MiB"), func(b *testing.B) {
			_, c := connect(b, wsman.Options{})
			b.SetBytes(size)
			for b.Loop() {
				if err := c.Write(b.Context(), remote.File{Path: "large", Size: size}, io.LimitReader(rand.NewChaCha8([32]byte{}), size)); err != nil {
					b.Fatal(err)
				}
			}
			for unit, who := range map[string]int{"go-peak-rss": syscall.RUSAGE_SELF, "pwsh-peak-rss": syscall.RUSAGE_CHILDREN} {
				var usage syscall.Rusage
				if err := syscall.Getrusage(who, &usage); err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(usage.Maxrss), unit)
			}
		})
	}
}
