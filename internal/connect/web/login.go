package web

import (
	"context"
	"strings"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

const tokenAuth = "PersonalAccessToken"

// Login is the keys that the connectors of ticket systems share. Their specs embed it.
type Login struct {
	// Older connectors have the password beside the URL, and no auth.
	Account
	Auth *auth `json:"auth,omitempty" doc:"How to log in."`

	DelegateSelectors    tree.Ignored `json:"delegateSelectors,omitzero"`
	ExecuteOnDelegate    tree.Ignored `json:"executeOnDelegate,omitzero"`
	IgnoreTestConnection tree.Ignored `json:"ignoreTestConnection,omitzero"`
	ConnectorType        tree.Ignored `json:"connectorType,omitzero"`
}

type auth struct {
	Type string `json:"type" required:"true" enum:"UsernamePassword,PersonalAccessToken" unbuilt:"*" doc:"The kind of login."`
	Spec struct {
		Account
		PatRef string `json:"patRef,omitempty" doc:"The secret that holds the personal access token."`
	} `json:"spec" required:"true" doc:"The login."`
}

// Validate requires the keys that the kind of login calls for.
func (l *Login) Validate(n *tree.Node, faults *diag.List) {
	if l.Auth != nil {
		n = n.Get("auth", "spec")
	}
	switch {
	case n.Unknown:
	case l.usesToken():
		if n.Get("patRef").IsEmpty() {
			faults.Errorf(n.At, diag.Required, "the login has no patRef; name the secret that holds the token")
		}
	default:
		requireAccount(n, n.At, faults)
	}
}

func (l Login) usesToken() bool { return l.Auth != nil && l.Auth.Type == tokenAuth }

// Check checks the connector's URL, which is under the given key, and that its secrets are set.
func (l Login) Check(c step.Checker, urlKey, address string) {
	if address != "" && step.Known(address) {
		if _, err := ParseURL(address); err != nil {
			c.Faults().Errorf(c.At(urlKey), diag.Invalid, "%v", err)
		}
	}
	if l.Auth == nil {
		l.check(c)
		return
	}
	l.Auth.Spec.check(c, "auth", "spec")
	c.Secret(c.At("auth", "spec", "patRef"), l.Auth.Spec.PatRef)
}

// authorization returns the value of the Authorization header.
func (l Login) authorization(ctx context.Context, secrets step.Secrets) (string, error) {
	if l.usesToken() {
		token, err := secrets.Secret(ctx, l.Auth.Spec.PatRef)
		return "Bearer " + strings.TrimSpace(token), err
	}
	account := l.Account
	if l.Auth != nil {
		account = l.Auth.Spec.Account
	}
	login, err := account.read(ctx, secrets)
	return login.Authorization(), err
}
