// Package helmrepo is the connectors that tell where Helm charts are kept, and the login there.
package helmrepo

import (
	"context"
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

type spec struct {
	URL  string   `json:"helmRepoUrl" required:"true" doc:"The URL of the repository or registry."`
	Auth web.Auth `json:"auth,omitzero" doc:"How to log in."`

	DelegateSelectors    tree.Ignored `json:"delegateSelectors,omitzero"`
	ExecuteOnDelegate    tree.Ignored `json:"executeOnDelegate,omitzero"`
	IgnoreTestConnection tree.Ignored `json:"ignoreTestConnection,omitzero"`
	ConnectorType        tree.Ignored `json:"connectorType,omitzero"`
}

// Connectors returns the connector types.
func Connectors() []step.ConnectorType {
	var types []step.ConnectorType
	for _, typ := range []string{HTTP, OCI} {
		types = append(types, step.ConnectorType{Type: typ, Probe: probe(typ), Schema: step.SchemaOf(func(c step.Checker, s spec) { s.check(c, typ) })})
	}
	return types
}

func (s spec) check(c step.Checker, typ string) {
	if _, err := parse(s.URL, typ); err != nil && step.Known(s.URL) {
		c.Faults().Errorf(c.At("helmRepoUrl"), diag.Invalid, "%v", err)
	}
	s.Auth.Check(c)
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
	URL *url.URL
	OCI bool
	web.Basic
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
	login, err := s.Auth.Read(ctx, host)
	return Repository{URL: address, OCI: typ == OCI, Basic: login}, err
}
