// Package web sends HTTP requests for steps, and gives their failures a class.
//
// Its errors name a URL's host and no more of it, since a path or a query may hold a secret.
package web

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/berth-cd/berth/internal/secret"
	"github.com/berth-cd/berth/internal/step"
)

// MaxBody is the size in bytes, after decompression, of the largest response that is read.
const MaxBody = 4 << 20

// Response is a whole response.
type Response struct {
	Status int    `json:"status"`
	Body   []byte `json:"body"`
	// Header is never recorded, as it may hold a cookie.
	Header http.Header `json:"-"`
}

// ParseURL accepts an absolute HTTP or HTTPS URL. It escapes what a query cannot hold, such as spaces.
func ParseURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimSpace(text))
	if err != nil {
		return nil, errors.New("the URL is malformed; check its host and port, remove line breaks, and write a % as %25")
	}
	if parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return nil, errors.New("the URL must start with https:// or http:// and a host")
	}
	parsed.RawQuery = secret.EscapeLoosely(parsed.RawQuery)
	return parsed, nil
}

// Send makes a request and reads the response, whatever its status.
func Send(client *http.Client, request *http.Request) (Response, error) {
	response, err := client.Do(request)
	if err != nil {
		return Response{}, TransportFailure(request, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxBody+1))
	if err != nil {
		return Response{}, TransportFailure(request, err)
	}
	if len(body) > MaxBody {
		return Response{}, fmt.Errorf("the response from %s is larger than the limit of %d MiB; ask for less, or fetch it in a script", request.URL.Host, MaxBody>>20)
	}
	return Response{response.StatusCode, body, response.Header}, nil
}

// TransportFailure gives a class to the error of a request, or of reading its response, and leaves the URL out of it.
func TransportFailure(request *http.Request, err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if refusal, ok := errors.AsType[redirectError](err); ok {
		return refusal
	}
	host := request.URL.Host
	if request.Context().Err() != nil {
		return step.Fail(step.Timeout, "%s had not answered", host)
	}
	// A host that cannot be dialled in time is unreachable rather than slow.
	operation, _ := errors.AsType[*net.OpError](err)
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() && (operation == nil || operation.Op != "dial") {
		return step.Fail(step.Timeout, "%s did not answer in time", host)
	}
	return step.Fail(step.Connectivity, "no answer from %s: %v; check the URL and the network", host, err)
}

// Class is the class of the failure that the response's status stands for.
func (r Response) Class() step.Class {
	switch r.Status {
	case http.StatusUnauthorized, http.StatusProxyAuthRequired:
		return step.Authentication
	case http.StatusForbidden:
		return step.Authorization
	case http.StatusRequestTimeout, http.StatusGatewayTimeout:
		return step.Timeout
	case http.StatusBadGateway, http.StatusServiceUnavailable:
		return step.Connectivity
	}
	return step.Unknown
}

// StatusLine is as in "404 Not Found".
func (r Response) StatusLine() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", r.Status, http.StatusText(r.Status)))
}

// Quote is a clause with the body, or "" if that is long: a secret that is cut short escapes masking.
func (r Response) Quote() string {
	const longest = 500
	body := strings.TrimSpace(string(r.Body))
	if body == "" || len(body) > longest || !utf8.ValidString(body) {
		return ""
	}
	return ": " + body
}
