package winrm

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/remote/winrm/ntlm"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// Type is the type of the secret document.
const Type = "WinRmCredentials"

const httpPort, httpsPort = 5985, 5986

// Credential returns the secret document of type WinRmCredentials.
func Credential() step.ConnectorType {
	return step.ConnectorType{Type: Type, Schema: step.SchemaOf(check)}
}

type winrmDocument struct {
	Port int `json:"port,omitempty" doc:"The WinRM port. The default is 5986, or 5985 if useSSL is false."`
	Auth struct {
		Type string     `json:"type" required:"true" enum:"NTLM,Basic" unbuilt:"Kerberos" doc:"The protocol to log in by."`
		Spec winrmLogin `json:"spec" required:"true" doc:"The user, and how to reach the host."`
	} `json:"auth" required:"true" doc:"How to log in."`
	Parameters tree.Ignored `json:"parameters,omitzero"`
}

type winrmLogin struct {
	Domain         string `json:"domain,omitempty" doc:"The user's domain. Leave it out for a local account."`
	Username       string `json:"username" required:"true" doc:"The user to log in as."`
	Password       string `json:"password" required:"true" doc:"The secret that holds the password."`
	UseSSL         *bool  `json:"useSSL,omitempty" doc:"Whether to use HTTPS. The default is true, unless port is 5985."`
	SkipCertChecks bool   `json:"skipCertChecks,omitempty" doc:"Accepts any certificate from the host."`
	CACertRef      string `json:"caCertRef,omitempty" doc:"The secret that holds the host's certificate or its authority's, as PEM; without one, the machine's authorities are trusted."`
	UseNoProfile   bool   `json:"useNoProfile,omitempty" doc:"Runs scripts without loading PowerShell's profiles."`
}

// secure ignores a host's own port, so that a list of hosts cannot turn TLS off.
func (d winrmDocument) secure() bool {
	if chosen := d.Auth.Spec.UseSSL; chosen != nil {
		return *chosen
	}
	return d.Port != httpPort
}

func (d *winrmDocument) Validate(n *tree.Node, faults *diag.List) {
	if !n.Get("parameters").IsEmpty() {
		faults.Errorf(n.Where("parameters"), diag.Unsupported, "Berth does not run scripts through Invoke-Command, and does not support parameters for it; remove them")
	}
	if d.Port < 0 || d.Port > 65535 {
		faults.Errorf(n.Where("port"), diag.Invalid, "%d is not a port; give one from 1 to 65535", d.Port)
	}
	if login := d.Auth.Spec; login.CACertRef != "" && (login.SkipCertChecks || !d.secure()) {
		faults.Errorf(n.Get("auth", "spec").Where("caCertRef"), diag.Invalid, "caCertRef has no effect with skipCertChecks or over HTTP; remove it, or use HTTPS without skipCertChecks")
	}
}

func check(c step.Checker, d winrmDocument) {
	c.Secret(c.At("auth", "spec", "password"), d.Auth.Spec.Password)
	if ref := d.Auth.Spec.CACertRef; ref != "" {
		c.Secret(c.At("auth", "spec", "caCertRef"), ref)
	}
}

func findDocument(ctx context.Context, host step.Host, ref string) (d winrmDocument, err error) {
	found, exists, err := host.Credential(ctx, ref)
	switch {
	case err != nil:
	case !exists:
		err = fmt.Errorf("the project has no secret document %q; add one of type %s", ref, Type)
	case found.Type != Type:
		err = fmt.Errorf("the secret %q has the type %s; name one of type %s", ref, found.Type, Type)
	default:
		err = json.Unmarshal(found.Spec, &d)
	}
	return d, err
}

// endpoint reads the document's secrets.
func (d winrmDocument) endpoint(ctx context.Context, secrets step.Secrets, to remote.Address) (e endpoint, err error) {
	login, port := d.Auth.Spec, httpPort
	if d.secure() {
		port = httpsPort
		if e.tls, err = login.trust(ctx, secrets, to.Host); err != nil {
			return e, err
		}
	}
	e.address = net.JoinHostPort(to.Host, strconv.Itoa(cmp.Or(to.Port, d.Port, port)))
	password, err := secrets.Secret(ctx, login.Password)
	if err != nil {
		return e, err
	}
	password = strings.TrimRight(password, "\r\n")
	if d.Auth.Type == "Basic" {
		e.basic = base64.StdEncoding.EncodeToString([]byte(login.Username + ":" + password))
		return e, secrets.Hide(ctx, e.basic)
	}
	e.login = ntlm.Login{Domain: login.Domain, User: login.Username, Password: password, Service: "HTTP/" + to.Host}
	if domain, user, both := strings.Cut(login.Username, `\`); both {
		e.login.Domain, e.login.User = domain, user
	} else if strings.Contains(login.Username, "@") {
		e.login.Domain = ""
	}
	return e, nil
}

func (l winrmLogin) trust(ctx context.Context, secrets step.Secrets, host string) (*tls.Config, error) {
	config := &tls.Config{ServerName: host, InsecureSkipVerify: l.SkipCertChecks}
	if l.CACertRef == "" {
		return config, nil
	}
	text, err := secrets.Secret(ctx, l.CACertRef)
	if err != nil {
		return nil, err
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM([]byte(text)) {
		return nil, fmt.Errorf("the secret %q holds no certificate; give it as PEM, from the line BEGIN CERTIFICATE on", l.CACertRef)
	}
	return config, nil
}
