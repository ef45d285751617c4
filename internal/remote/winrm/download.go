package winrm

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"golang.org/x/net/http/httpguts"

	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
)

func (c *connection) Download(ctx context.Context, file remote.File, from step.Download) error {
	address, err := web.ParseURL(from.URL)
	if err != nil {
		return err
	}
	if !slices.Contains([]string{"", "sha512", "sha256", "sha1", "md5"}, file.Checksum.Algorithm) {
		return fmt.Errorf("cannot verify a checksum of the kind %q; use sha512, sha256, sha1 or md5", file.Checksum.Algorithm)
	}
	header, err := headerFields(from.Header)
	if err != nil {
		return err
	}
	// .NET does not send the login that is in a URL.
	if user := address.User; user != nil && from.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		header = append(header, "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	address.User = nil
	fields := []string{decimal(file.Size), file.Checksum.Algorithm, file.Checksum.Hex, address.String(), strconv.Itoa(len(header))}
	_, err = c.onFile(ctx, file.Path, job{program: "download", fields: append(fields, header...)})
	return explainDownload(err, "cannot download "+file.Path+" from "+address.Host)
}

func headerFields(header http.Header) (fields []string, err error) {
	for name, values := range header {
		for _, value := range values {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				return nil, fmt.Errorf("the header %q has a character that HTTP does not allow; remove any line break from it", name)
			}
			fields = append(fields, name, value)
		}
	}
	return fields, nil
}

func explainDownload(err error, failed string) error {
	reported, _ := errors.AsType[hostError](err)
	switch reported.kind {
	case "status":
		var r web.Response
		r.Status, _ = strconv.Atoi(reported.detail)
		return step.Fail(r.Class(), "%s: it answered %s; check the artifact and its connector's login", failed, r.StatusLine())
	case "network":
		return step.Fail(step.Connectivity, "%s: %w; check that the host can reach it, and trusts its certificate", failed, err)
	case "stalled":
		return step.Fail(step.Timeout, "%s: it sent nothing for %s seconds", failed, reported.detail)
	case "redirect":
		return fmt.Errorf("%s: it redirects without end, or to something other than HTTP; check the URL", failed)
	}
	return explain(err, failed)
}
