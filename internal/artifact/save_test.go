package artifact

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/berth-cd/berth/internal/step"
)

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

func serve(t testing.TB, handler http.HandlerFunc) step.Download {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return step.Download{URL: server.URL + "/shop.war?token=t0ken", Header: http.Header{"Authorization": {"Basic l0gin"}}}
}

func TestSaveFollowsARedirectWithoutTheLogin(t *testing.T) {
	var packed, got bytes.Buffer
	packer := gzip.NewWriter(&packed)
	fmt.Fprint(packer, "shop")
	packer.Close()
	bucket := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization")+r.Header.Get("Referer") != "" {
			t.Errorf("the other host was sent %v", r.Header)
		}
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(packed.Bytes())
	})
	from := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			http.Redirect(w, r, bucket.URL, http.StatusFound)
		}
	})
	file := step.ArtifactFile{Size: int64(packed.Len()), Checksum: step.Checksum{Algorithm: "md5", Hex: fmt.Sprintf("%x", md5.Sum(packed.Bytes()))}}
	sum, err := Save(t.Context(), from, file, &got)
	if err != nil || !bytes.Equal(got.Bytes(), packed.Bytes()) || sum.String() != fmt.Sprintf("sha256:%x", sha256.Sum256(packed.Bytes())) {
		t.Errorf("got %q with %v, %v", got.Bytes(), sum, err)
	}
}

func TestSaveFailures(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.String(), code) }
	}
	whole := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "shop") }
	chunked := func(w http.ResponseWriter, r *http.Request) {
		whole(w, r)
		w.(http.Flusher).Flush()
	}
	silent := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	unknown := step.ArtifactFile{Size: -1}
	for _, tc := range []struct {
		handler http.HandlerFunc
		file    step.ArtifactFile
		class   step.Class
		message string
	}{
		{status(401), unknown, step.Authentication, "401 Unauthorized"},
		{status(403), unknown, step.Authorization, "403 Forbidden"},
		{status(404), unknown, step.Unknown, "404 Not Found"},
		{status(206), unknown, step.Unknown, "206 Partial Content"},
		{status(500), unknown, step.Connectivity, "500"},
		{whole, step.ArtifactFile{Size: 5}, step.Unknown, "its size is 4, but should be 5"},
		{chunked, step.ArtifactFile{Size: 5}, step.Unknown, "its size is 4, but should be 5"},
		{chunked, step.ArtifactFile{Size: 2}, step.Unknown, "its size is more than 2"},
		{whole, step.ArtifactFile{Size: 4, Checksum: step.Checksum{Algorithm: "sha256", Hex: "00"}}, step.Unknown, fmt.Sprintf("checksum is %x, but should be 00", sha256.Sum256([]byte("shop")))},
		{whole, step.ArtifactFile{Size: 4, Checksum: step.Checksum{Algorithm: "crc32", Hex: "00"}}, step.Unknown, "cannot verify"},
		{func(w http.ResponseWriter, r *http.Request) { chunked(w, r); panic(http.ErrAbortHandler) }, unknown, step.Connectivity, "broke off"},
		{func(w http.ResponseWriter, r *http.Request) { chunked(w, r); silent(w, r) }, unknown, step.Connectivity, "sent nothing"},
		{silent, unknown, step.Connectivity, "sent nothing"},
	} {
		patience := time.Minute
		if tc.message == "sent nothing" {
			patience = 100 * time.Millisecond
		}
		_, err := save(t.Context(), serve(t, tc.handler), tc.file, io.Discard, patience)
		if failure := step.FailureOf(err); failure == nil || failure.Class != tc.class || !strings.Contains(failure.Message, tc.message) || strings.Contains(failure.Message, "t0ken") {
			t.Errorf("got %+v, want %s: %s", failure, tc.class, tc.message)
		}
	}
}

func TestSaveStreams(t *testing.T) {
	written := make(chan struct{}, 2)
	from := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "first")
		w.(http.Flusher).Flush()
		select {
		case <-written:
			fmt.Fprint(w, "second")
		case <-r.Context().Done():
		}
	})
	// A writer that is slower than the limit on silence is no stall.
	const patience = time.Second
	var got string
	_, err := save(t.Context(), from, step.ArtifactFile{Size: -1}, writerFunc(func(p []byte) (int, error) {
		if got += string(p); got == "first" {
			time.Sleep(patience + 100*time.Millisecond)
			written <- struct{}{}
		}
		return len(p), nil
	}), patience)
	if err != nil || got != "firstsecond" {
		t.Errorf("got %q, %v", got, err)
	}

	full := errors.New("the disk is full")
	if _, err := Save(t.Context(), from, step.ArtifactFile{Size: -1}, writerFunc(func([]byte) (int, error) { return 0, full })); !errors.Is(err, full) {
		t.Errorf("got %v, want the writer's error", err)
	}
	ctx, stop := context.WithCancel(t.Context())
	if _, err := Save(ctx, from, step.ArtifactFile{Size: -1}, writerFunc(func(p []byte) (int, error) { stop(); return len(p), nil })); err == nil {
		t.Error("a transfer that was stopped succeeded")
	}
}
