package artifact

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/step"
)

// longestSilence is how long a server may send nothing. A transfer as a whole has no limit.
const longestSilence = 2 * time.Minute

var errStalled = errors.New("stalled")

// Save streams a file to a writer, and returns its sha256. The size and the checksum are verified where
// they are known, but only at the end: after an error, what was written must be thrown away.
func Save(ctx context.Context, from step.Download, file step.ArtifactFile, to io.Writer) (step.Checksum, error) {
	sum, err := save(ctx, from, file, to, longestSilence)
	if err != nil {
		return step.Checksum{}, fmt.Errorf("fetching %s: %w", file.Name, err)
	}
	return sum, nil
}

func save(ctx context.Context, from step.Download, file step.ArtifactFile, to io.Writer, patience time.Duration) (step.Checksum, error) {
	own := sha256.New()
	theirs, to := own, io.MultiWriter(to, own)
	if algorithm := file.Checksum.Algorithm; algorithm != "" && algorithm != "sha256" {
		if theirs = file.Checksum.Hash(); theirs == nil {
			return step.Checksum{}, fmt.Errorf("this Berth cannot verify a checksum of the kind %q", algorithm)
		}
		to = io.MultiWriter(to, theirs)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	t := &transfer{patience: patience, watch: time.AfterFunc(patience, func() { cancel(errStalled) })}
	defer t.watch.Stop()
	if err := t.open(ctx, from); err != nil {
		return step.Checksum{}, err
	}
	defer t.response.Body.Close()

	var content io.Reader = t
	if file.Size >= 0 {
		if told := t.response.ContentLength; told >= 0 && told != file.Size {
			return step.Checksum{}, differs("size", told, file.Size)
		}
		content = io.LimitReader(t, file.Size+1)
	}
	size, err := io.CopyBuffer(to, content, make([]byte, 256<<10))
	switch {
	case err != nil:
		return step.Checksum{}, err
	case file.Size >= 0 && size > file.Size:
		return step.Checksum{}, differs("size", fmt.Sprint("more than ", file.Size), file.Size)
	case size < file.Size:
		return step.Checksum{}, differs("size", size, file.Size)
	case file.Checksum.Algorithm != "" && hexOf(theirs) != file.Checksum.Hex:
		return step.Checksum{}, differs(file.Checksum.Algorithm+" checksum", hexOf(theirs), file.Checksum.Hex)
	}
	return step.Checksum{Algorithm: "sha256", Hex: hexOf(own)}, nil
}

func hexOf(h hash.Hash) string { return hex.EncodeToString(h.Sum(nil)) }

func differs[G, W any](what string, got G, want W) error {
	return fmt.Errorf("its %s is %v, but should be %v; the file is damaged, or has been replaced since it was looked up", what, got, want)
}

// transfer reads a response. Its watch runs only while it waits for the server, so a slow writer is no stall.
type transfer struct {
	request  *http.Request
	response *http.Response
	watch    *time.Timer
	patience time.Duration
}

func (t *transfer) open(ctx context.Context, from step.Download) error {
	address, err := web.ParseURL(from.URL)
	if err != nil {
		return err
	}
	if t.request, err = http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil); err != nil {
		return errors.New("the URL is malformed")
	}
	maps.Copy(t.request.Header, from.Header)
	client := web.NewClient()
	// Some servers label a .tar.gz as encoded, and it would arrive as a .tar.
	client.Transport.(*http.Transport).DisableCompression = true
	if t.response, err = client.Do(t.request); err != nil { //nolint:bodyclose // The caller closes it.
		return t.failure(err)
	}
	if t.response.StatusCode == http.StatusOK {
		return nil
	}
	// The body is not quoted, as it may repeat the URL.
	_ = t.response.Body.Close()
	loggedIn := from.Header.Get("Authorization") != "" || address.RawQuery != ""
	return refusal(t.response.Request.URL.Host, web.Response{Status: t.response.StatusCode}, "", loggedIn)
}

func (t *transfer) Read(buffer []byte) (int, error) {
	t.watch.Reset(t.patience)
	n, err := t.response.Body.Read(buffer)
	if t.watch.Stop(); err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	if t.request.Context().Err() == nil {
		return n, step.Fail(step.Connectivity, "the transfer from %s broke off: %v", t.request.URL.Host, err)
	}
	return n, t.failure(err)
}

func (t *transfer) failure(err error) error {
	ctx := t.request.Context()
	if errors.Is(context.Cause(ctx), errStalled) {
		return step.Fail(step.Connectivity, "%s sent nothing for %v; check the server and the network", t.request.URL.Host, t.patience)
	}
	if err = web.TransportFailure(t.request, err); ctx.Err() == nil && step.FailureOf(err).Class == step.Timeout {
		return step.Fail(step.Connectivity, "%v", err)
	}
	return err
}
