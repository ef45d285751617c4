package sshhost

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
)

const maxRedirects = 10

// Download follows redirects itself, since curl would take any header but Authorization to another host.
func (c *connection) Download(ctx context.Context, file remote.File, from step.Download) error {
	target, err := url.Parse(from.URL)
	if err != nil {
		return errBadURL
	}
	header := http.Header{}
	maps.Copy(header, from.Header)
	for range maxRedirects + 1 {
		if target.User != nil && header.Get("Authorization") == "" {
			password, _ := target.User.Password()
			header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(target.User.Username()+":"+password)))
		}
		target.User = nil
		next, err := c.fetch(ctx, file, target, header)
		if next == nil {
			return err
		}
		if !keepsLogin(target, next) {
			header = http.Header{}
		}
		target = next
	}
	return fmt.Errorf("%q could not be downloaded from %s: it redirects more than %d times", file.Path, target.Host, maxRedirects)
}

var errBadURL = errors.New("the address of a download must be an http:// or https:// URL")

func keepsLogin(from, to *url.URL) bool {
	upgraded := to.Scheme == "https" && to.Port() == ""
	return strings.EqualFold(from.Host, to.Host) && (from.Scheme == to.Scheme || upgraded)
}

// fetch makes one request. It puts the file in place, or returns where the server redirects to.
func (c *connection) fetch(ctx context.Context, file remote.File, target *url.URL, header http.Header) (*url.URL, error) {
	fill, err := fetching(file, target, header)
	if err != nil {
		return nil, err
	}
	code, err := replacing(file, fill)
	if err != nil {
		return nil, err
	}
	var headers tail
	what := fmt.Sprintf("%q could not be downloaded from %s", file.Path, target.Host)
	ch, err := c.startChore(ctx, what, code, &headers)
	if err != nil {
		return nil, err
	}
	if !ch.await(ctx) {
		return nil, ch.result(ctx)
	}
	ch.mu.Lock()
	status, location := lastResponse(string(headers.kept))
	ch.mu.Unlock()
	if status/100 == 3 && location != "" {
		ch.abandon()
		next, err := target.Parse(location)
		if err != nil {
			return nil, fmt.Errorf("%s: it redirects to something that is not a URL", what)
		}
		return next, nil
	}
	if err := ch.judge(file, status); err != nil {
		ch.abandon()
		return nil, fmt.Errorf("%s: %w", what, err)
	}
	ch.send("\n")
	return nil, ch.result(ctx)
}

var (
	statusLine = regexp.MustCompile(`^HTTP/[0-9.]+ ([0-9]{3})\b`)
	hexDigest  = regexp.MustCompile(`\b[0-9a-f]{32,}\b`)
)

// lastResponse reads headers as curl and wget print them. A proxy's may come before the server's.
func lastResponse(headers string) (status int, location string) {
	for line := range strings.Lines(headers) {
		line = strings.TrimSpace(line)
		if match := statusLine.FindStringSubmatch(line); match != nil {
			status, _ = strconv.Atoi(match[1])
			location = ""
		} else if name, value, _ := strings.Cut(line, ":"); strings.EqualFold(name, "Location") {
			location = strings.TrimSpace(value)
		}
	}
	return status, location
}

// judge says what is wrong with the file that the host has fetched, if anything.
func (ch *chore) judge(file remote.File, status int) error {
	if status >= 300 {
		response := web.Response{Status: status}
		class := response.Class()
		if class == step.Unknown && status >= 500 {
			class = step.Connectivity
		}
		return step.Fail(class, "the server answered %s", response.StatusLine())
	}
	if err := fetchFailure(ch.record("fetched")); err != nil {
		return err
	}
	if status != http.StatusOK {
		return fmt.Errorf("the server answered with the status %d, and not with a whole file", status)
	}
	if size := ch.record("size"); file.Size >= 0 && size != strconv.FormatInt(file.Size, 10) {
		return fmt.Errorf("it has %s bytes, but should have %d", size, file.Size)
	}
	want := file.Checksum
	switch got := hexDigest.FindString(ch.record("sum")); {
	case want == step.Checksum{} || got != "" && got == want.Hex:
		return nil
	case got == "":
		return fmt.Errorf("its checksum cannot be verified; install %ssum or openssl on the host", want.Algorithm)
	default:
		return fmt.Errorf("its %s checksum is %s, but should be %s", want.Algorithm, got, want.Hex)
	}
}
