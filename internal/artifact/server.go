package artifact

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

const requestTimeout = time.Minute

// Access is the keys that the connectors of repository servers share. Their specs embed it.
type Access struct {
	Auth web.Auth `json:"auth,omitzero" doc:"How to log in."`

	DelegateSelectors    tree.Ignored `json:"delegateSelectors,omitzero"`
	ExecuteOnDelegate    tree.Ignored `json:"executeOnDelegate,omitzero"`
	IgnoreTestConnection tree.Ignored `json:"ignoreTestConnection,omitzero"`
	ConnectorType        tree.Ignored `json:"connectorType,omitzero"`
}

// Server is a server of repositories, as a connector has it. Every request goes to an address beneath its
// URL: none that an answer or a record names is followed, so the login cannot be led elsewhere.
type Server struct {
	// Vendor is for messages, and URLKey is the connector's key for URL.
	Vendor, URLKey, URL string
	// Files is the path beneath which the repositories are.
	Files string
	Auth  web.Auth
	// Explain returns what an error's body says, or "". It may be nil.
	Explain func(body []byte) string
}

// Check checks the connector.
func (s Server) Check(c step.Checker) {
	if _, err := s.Address(""); err != nil && step.Known(s.URL) {
		c.Faults().Errorf(c.At(s.URLKey), diag.Invalid, "%v", err)
	}
	s.Auth.Check(c)
}

// Address is the URL of a path on the server.
func (s Server) Address(path ...string) (string, error) {
	base, err := web.ParseURL(s.URL)
	if err == nil && (base.User != nil || base.RawQuery != "" || base.ForceQuery || base.Fragment != "") {
		err = errors.New("the URL holds a login or a query; remove it, and put a login under auth, with the password in a secret")
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", s.URLKey, err)
	}
	clean, err := CleanPath(path...)
	return strings.TrimRight(base.String(), "/") + "/" + escapePath(clean), err
}

// Names returns the metadata of the file at a path in a repository. It has no URL if the server has none.
func (s Server) Names(repository, path string) map[string]string {
	names := map[string]string{FileNameKey: FileName(path), PathKey: path}
	if address, err := s.Address(s.Files, repository, path); err == nil {
		names[URLKey] = address
	}
	return names
}

// Download is the request for a file whose Location is its repository and its path.
func (s Server) Download(ctx context.Context, secrets step.Secrets, file step.ArtifactFile) (step.Download, error) {
	return s.request(ctx, secrets, s.Files+"/"+file.Location)
}

func (s Server) request(ctx context.Context, secrets step.Secrets, path string) (step.Download, error) {
	address, err := s.Address(path)
	if err != nil {
		return step.Download{}, err
	}
	login, err := s.Auth.Read(ctx, secrets)
	header := http.Header{}
	if login != (web.Basic{}) {
		header.Set("Authorization", login.Authorization())
	}
	return step.Download{URL: address, Header: header}, err
}

// Request is one that reads from a server's API.
type Request struct {
	// Method is GET if it is left out.
	Method, Path, Accept string
	Query                url.Values
}

// ErrNotFound is wrapped by the error for the status 404.
var ErrNotFound = errors.New("404 Not Found")

// Send returns an answer with the status 200.
func (s Server) Send(ctx context.Context, secrets step.Secrets, r Request) (web.Response, error) {
	to, err := s.request(ctx, secrets, r.Path)
	if err != nil {
		return web.Response{}, err
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, to.URL, nil)
	if err != nil {
		return web.Response{}, err
	}
	request.Header, request.URL.RawQuery = to.Header, r.Query.Encode()
	request.Header.Set("Accept", r.Accept)
	client := web.NewClient()
	client.Timeout = requestTimeout
	response, err := web.Send(client, request)
	switch {
	case err != nil && ctx.Err() == nil && step.FailureOf(err).Class == step.Timeout:
		return response, step.Fail(step.Connectivity, "%v", err)
	case err != nil || response.Status == http.StatusOK:
		return response, err
	}
	var reason string
	if s.Explain != nil {
		reason = s.Explain(response.Body)
	}
	return response, refusal(s.Vendor+" at "+request.URL.Host, response, reason, request.Header.Get("Authorization") != "")
}

// Garbled is the error for an answer that is not in the form that the API has.
func (s Server) Garbled() error {
	return fmt.Errorf("the server did not answer as %s does; check the connector's %s", s.Vendor, s.URLKey)
}

func refusal(who string, response web.Response, reason string, loggedIn bool) error {
	if reason != "" {
		reason = ": " + reason
	}
	class, advice := response.Class(), ""
	switch {
	case response.Status == http.StatusNotFound:
		return fmt.Errorf("%s answered %w%s; check the artifact's repository and path, and the server's URL", who, ErrNotFound, reason)
	case (class == step.Authentication || class == step.Authorization) && !loggedIn:
		advice = "; give the artifact's source a login"
	case class == step.Authentication:
		advice = "; check the user and password"
	case class == step.Authorization:
		advice = "; let the user read the repository"
	case class == step.Timeout, response.Status == http.StatusTooManyRequests, response.Status >= http.StatusInternalServerError:
		class = step.Connectivity
	}
	return step.Fail(class, "%s answered %s%s%s", who, response.StatusLine(), reason, advice)
}
