package web

import (
	"context"
	"encoding/base64"
	"strings"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// Basic is a user's name and password. The zero value is nobody.
type Basic struct{ Username, Password string }

// NewBasic drops the line end that a secret often has.
func NewBasic(username, password string) Basic {
	return Basic{strings.TrimSpace(username), strings.TrimRight(password, "\r\n")}
}

// BasicAuth is the login as HTTP encodes it.
func (b Basic) BasicAuth() string {
	return base64.StdEncoding.EncodeToString([]byte(b.Username + ":" + b.Password))
}

// Authorization is the value of that header, or "" for nobody.
func (b Basic) Authorization() string {
	if b == (Basic{}) {
		return ""
	}
	return "Basic " + b.BasicAuth()
}

// Account is the keys by which a connector names a user and a password.
type Account struct {
	Username    string `json:"username,omitempty" doc:"The user's name."`
	UsernameRef string `json:"usernameRef,omitempty" doc:"The secret that holds the user's name."`
	PasswordRef string `json:"passwordRef,omitempty" doc:"The secret that holds the password."`
}

func requireAccount(n *tree.Node, at diag.Pos, faults *diag.List) {
	if n.Get("passwordRef").IsEmpty() || n.Get("username").IsEmpty() && n.Get("usernameRef").IsEmpty() {
		faults.Errorf(at, diag.Required, "the login is incomplete; give username or usernameRef, and passwordRef")
	}
}

func (a Account) check(c step.Checker, under ...string) {
	c.Secret(c.At(append(under, "usernameRef")...), a.UsernameRef)
	c.Secret(c.At(append(under, "passwordRef")...), a.PasswordRef)
}

// read returns today's login, and hides its encoded form.
func (a Account) read(ctx context.Context, secrets step.Secrets) (Basic, error) {
	password, err := secrets.Secret(ctx, a.PasswordRef)
	if err == nil && a.UsernameRef != "" {
		a.Username, err = secrets.Secret(ctx, a.UsernameRef)
	}
	if err != nil {
		return Basic{}, err
	}
	login := NewBasic(a.Username, password)
	return login, secrets.Hide(ctx, login.BasicAuth())
}

// Anonymous is the type of an Auth that is nobody, whatever its spec says.
const Anonymous = "Anonymous"

// Auth is the key "auth" of a connector to a registry or repository.
type Auth struct {
	Type string  `json:"type" enum:"UsernamePassword,Anonymous" unbuilt:"*" doc:"The kind of login."`
	Spec Account `json:"spec,omitzero" doc:"The login."`
}

func (a Auth) isNobody() bool { return a.Type == Anonymous || a.Type == "" && a.Spec == Account{} }

// Validate requires the keys that a login with a password calls for.
func (a *Auth) Validate(n *tree.Node, faults *diag.List) {
	if login := n.Get("spec"); !a.isNobody() && step.Known(a.Type) && (login == nil || !login.Unknown) {
		requireAccount(login, n.Where("spec"), faults)
	}
}

// Check checks that the login's secrets are set.
func (a Auth) Check(c step.Checker) {
	if !a.isNobody() {
		a.Spec.check(c, "auth", "spec")
	}
}

// Read returns today's login, and hides its encoded form.
func (a Auth) Read(ctx context.Context, secrets step.Secrets) (Basic, error) {
	if a.isNobody() {
		return Basic{}, nil
	}
	return a.Spec.read(ctx, secrets)
}
