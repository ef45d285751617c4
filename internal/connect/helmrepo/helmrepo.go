// Package helmrepo is the connectors that tell where Helm charts are kept, and the login there.
package helmrepo

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// The types of connector.
const (
	HTTP = "HttpHelmRepo"
	OCI  = "OciHelmRepo"
)

const withPassword = "UsernamePassword"

type spec struct {
	URL  string `json:"helmRepoUrl" required:"true" doc:"The URL of the repository or registry."`
	Auth auth   `json:"auth,omitzero" doc:"How to log in."`

	DelegateSelectors    tree.Ignored `json:"delegateSelectors,omitzero"`
	ExecuteOnDelegate    tree.Ignored `json:"executeOnDelegate,omitzero"`
	IgnoreTestConnection tree.Ignored `json:"ignoreTestConnection,omitzero"`
	ConnectorType        tree.Ignored `json:"connectorType,omitzero"`
}

type auth struct {
	Type string `json:"type" required:"true" enum:"UsernamePassword,Anonymous" unbuilt:"*" doc:"The kind of login."`
	Spec struct {
		Username    string `json:"username,omitempty" doc:"The user's name."`
		UsernameRef string `json:"usernameRef,omitempty" doc:"The secret that holds the user's name."`
		PasswordRef string `json:"passwordRef,omitempty" doc:"The secret that holds the password."`
	} `json:"spec,omitzero" doc:"The login."`
}

// Validate requires the keys that a login with a password calls for.
func (a *auth) Validate(n *tree.Node, faults *diag.List) {
	if login := n.Get("spec"); a.Type == withPassword && (login == nil || !login.Unknown) &&
		(login.Get("passwordRef").IsEmpty() || login.Get("username").IsEmpty() && login.Get("usernameRef").IsEmpty()) {
		faults.Errorf(n.Where("spec"), diag.Required, "the login is incomplete; give username or usernameRef, and passwordRef")
	}
}

// Connectors returns the connector types.
func Connectors() []step.ConnectorType {
	var types []step.ConnectorType
	for _, typ := range []string{HTTP, OCI} {
		types = append(types, step.ConnectorType{Type: typ, Schema: step.SchemaOf(func(c step.Checker, s spec) { s.check(c, typ) })})
	}
	return types
}

func (s spec) check(c step.Checker, typ string) {
	if _, err := parse(s.URL, typ); err != nil && step.Known(s.URL) {
		c.Faults().Errorf(c.At("helmRepoUrl"), diag.Invalid, "%v", err)
	}
	if s.Auth.Type == withPassword {
		c.Secret(c.At("auth", "spec", "usernameRef"), s.Auth.Spec.UsernameRef)
		c.Secret(c.At("auth", "spec", "passwordRef"), s.Auth.Spec.PasswordRef)
	}
}

// parse reads a registry's address, which may have oci:// or no scheme, as one of HTTPS.
func parse(address, typ string) (*url.URL, error) {
	address = strings.TrimSpace(address)
	rest, isOCI := strings.CutPrefix(address, "oci://")
	switch {
	case typ == HTTP && isOCI:
		return nil, errors.New("an oci:// URL needs a connector of type " + OCI + ", and a store of type OciHelmChart")
	case typ == OCI && !strings.Contains(rest, "://"):
		address = "https://" + rest
	}
	parsed, err := web.ParseURL(address)
	if err == nil && parsed.User != nil {
		return nil, errors.New("the URL holds a login; move it to auth, with the password in a secret")
	}
	return parsed, err
}

// Repository is a chart repository or a registry, with today's login if it has one.
type Repository struct {
	// URL has the scheme http or https, and no login.
	URL                *url.URL
	OCI                bool
	Username, Password string
}

// BasicAuth is the login as HTTP encodes it.
func (r Repository) BasicAuth() string {
	return base64.StdEncoding.EncodeToString([]byte(r.Username + ":" + r.Password))
}

// Open reads a connector, which must have the given type, and its secrets.
func Open(ctx context.Context, host step.Host, ref, typ string) (Repository, error) {
	var s spec
	if err := web.ReadConnector(ctx, host, ref, typ, &s); err != nil {
		return Repository{}, err
	}
	address, err := parse(s.URL, typ)
	if err != nil {
		return Repository{}, fmt.Errorf("the connector %q: %w", ref, err)
	}
	repository := Repository{URL: address, OCI: typ == OCI}
	if s.Auth.Type != withPassword {
		return repository, nil
	}
	var username string
	password, err := host.Secret(ctx, s.Auth.Spec.PasswordRef)
	if err == nil && s.Auth.Spec.UsernameRef != "" {
		username, err = host.Secret(ctx, s.Auth.Spec.UsernameRef)
	}
	if err != nil {
		return Repository{}, err
	}
	repository.Username, repository.Password = strings.TrimSpace(cmp.Or(username, s.Auth.Spec.Username)), strings.TrimRight(password, "\r\n")
	return repository, host.Hide(ctx, repository.BasicAuth())
}
