package git

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

const (
	plainType = "Git"
	azureType = "AzureRepo"
)

// ConnectorTypes returns the names of the connector types that a Git store may refer to.
func ConnectorTypes() []string {
	return []string{plainType, "Github", "Gitlab", "Bitbucket", azureType}
}

// Connectors returns those types.
func Connectors() []step.ConnectorType {
	var types []step.ConnectorType
	for _, name := range ConnectorTypes() {
		schema := step.SchemaOf(func(c step.Checker, s hostedSpec) { s.connector().check(c) })
		if name == plainType {
			schema = step.SchemaOf(func(c step.Checker, s plainSpec) { s.connector().check(c) })
		}
		types = append(types, step.ConnectorType{Type: name, Schema: schema, Probe: probe})
	}
	return types
}

// sharedSpec holds the keys that all the types have.
type sharedSpec struct {
	URL string `json:"url" required:"true" doc:"The URL of a repository, or of the account or project that holds several."`

	APIAccess            tree.Ignored `json:"apiAccess,omitzero"`
	ValidationRepo       tree.Ignored `json:"validationRepo,omitzero"`
	DelegateSelectors    tree.Ignored `json:"delegateSelectors,omitzero"`
	ExecuteOnDelegate    tree.Ignored `json:"executeOnDelegate,omitzero"`
	IgnoreTestConnection tree.Ignored `json:"ignoreTestConnection,omitzero"`
	Proxy                tree.Ignored `json:"proxy,omitzero"`
	ConnectorType        tree.Ignored `json:"connectorType,omitzero"`
}

// plainSpec is the spec of a Git connector.
type plainSpec struct {
	sharedSpec
	Scope      string       `json:"connectionType,omitempty" enum:"Repo,Account,Project" doc:"What url names."`
	Protocol   string       `json:"type,omitempty" enum:"Http,Ssh" doc:"The protocol to log in by."`
	Login      *login       `json:"spec,omitempty" doc:"The login."`
	BranchName tree.Ignored `json:"branchName,omitzero"`
}

func (s plainSpec) connector() connector {
	return connector{url: s.URL, scope: s.Scope, login: s.Login}
}

// hostedSpec is the spec of a hosted service's connector.
type hostedSpec struct {
	sharedSpec
	Scope          string          `json:"type,omitempty" enum:"Repo,Account,Project" doc:"What url names."`
	Authentication *authentication `json:"authentication,omitempty" doc:"How to log in; without it, the machine's own Git set-up is used."`
}

type authentication struct {
	Protocol string `json:"type" required:"true" enum:"Http,Ssh" doc:"The protocol to log in by."`
	Spec     struct {
		Method    string `json:"type,omitempty" enum:"UsernameToken,UsernamePassword,Anonymous" unbuilt:"GithubApp,GitHubApp,OAuth,Kerberos" doc:"The kind of Http login."`
		Login     *login `json:"spec,omitempty" doc:"The Http login."`
		SSHKeyRef string `json:"sshKeyRef,omitempty" doc:"The secret that holds the SSH key."`
	} `json:"spec" required:"true" doc:"The login."`
}

// Validate keeps a half-written block from passing for the user's own set-up.
func (a *authentication) Validate(n *tree.Node, faults *diag.List) {
	spec := n.Get("spec")
	switch {
	case spec.Unknown:
	case a.Protocol == "Ssh" && spec.Get("sshKeyRef").IsEmpty():
		faults.Errorf(spec.At, diag.Required, "Ssh authentication has no sshKeyRef; name the secret that holds the key")
	case a.Protocol == "Http" && a.Spec.Method != "Anonymous" && spec.Get("spec").IsEmpty():
		faults.Errorf(spec.At, diag.Required, "Http authentication has no credentials; add a spec with username and tokenRef")
	}
}

func (s hostedSpec) connector() connector {
	c := connector{url: s.URL, scope: s.Scope}
	switch auth := s.Authentication; {
	case auth == nil:
	case auth.Protocol == "Ssh":
		c.login = &login{SSHKeyRef: auth.Spec.SSHKeyRef}
	case auth.Spec.Method != "Anonymous":
		c.login = auth.Spec.Login
	}
	return c
}

// connector is what matters of any of the types.
type connector struct {
	url string
	// scope says what the URL names: Repo, Account, Project, or "" if that was left out.
	scope string
	azure bool
	// login is nil for the user's own set-up.
	login *login
}

func (c connector) check(checker step.Checker) {
	if c.url != "" && step.Known(c.url) {
		if _, err := c.address(); err != nil {
			checker.Faults().Errorf(checker.At("url"), diag.Invalid, "%v", err)
		}
	}
	if c.login != nil {
		c.login.check(checker)
	}
}

// address parses the URL, and checks that the login suits its protocol.
func (c connector) address() (address, error) {
	a, err := parseAddress(c.url)
	if err == nil && c.login != nil {
		err = c.login.suits(a)
	}
	return a, err
}

func loadConnector(ctx context.Context, access Access, ref string) (connector, error) {
	found, err := access.Connector(ctx, ref)
	if err != nil {
		return connector{}, err
	}
	if !slices.Contains(ConnectorTypes(), found.Type) {
		return connector{}, fmt.Errorf("the connector %q has the type %s, which is not for Git; use one of %s",
			ref, found.Type, diag.Names(ConnectorTypes()))
	}
	var spec interface{ connector() connector } = new(hostedSpec)
	if found.Type == plainType {
		spec = new(plainSpec)
	}
	if err := json.Unmarshal(found.Spec, spec); err != nil {
		return connector{}, fmt.Errorf("reading the connector %q: %w", ref, err)
	}
	c := spec.connector()
	c.azure = found.Type == azureType
	return c, nil
}
