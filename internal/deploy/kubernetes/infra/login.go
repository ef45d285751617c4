package infra

import (
	"context"
	"encoding/base64"
	"strings"
	"unicode"

	"k8s.io/client-go/rest"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/step"
)

// reader reads a login's secrets, and keeps the first error.
type reader struct {
	secrets step.Secrets
	err     error
}

// get returns "" for no reference. The line break that ends a file is no part of a secret.
func (r *reader) get(ctx context.Context, ref string) (value string) {
	if ref != "" && r.err == nil {
		value, r.err = r.secrets.Secret(ctx, ref)
	}
	return strings.TrimRight(value, "\r\n")
}

// name returns a user's name, which is written in place or is a secret.
func (r *reader) name(ctx context.Context, written, ref string) string {
	if ref != "" {
		written = r.get(ctx, ref)
	}
	return strings.TrimSpace(written)
}

func (s connectorSpec) config(ctx context.Context, secrets step.Secrets) (*rest.Config, error) {
	if s.Credential.Type != manualConfig {
		return cluster.MachineConfig()
	}
	server, err := secureURL("masterUrl", s.Credential.Spec.MasterURL)
	if err != nil {
		return nil, err
	}
	config, r, login := &rest.Config{Host: server}, &reader{secrets: secrets}, s.Credential.Spec.Auth.Spec
	if authority := r.get(ctx, login.CACertRef); r.err == nil && login.CACertRef != "" {
		if config.CAData, _, err = readCertificates("caCertRef", authority); err != nil {
			return nil, err
		}
	}
	switch s.Credential.Spec.Auth.Type {
	case byPassword:
		config.Username, config.Password = r.name(ctx, login.Username, login.UsernameRef), r.get(ctx, login.PasswordRef)
	case byToken:
		config.BearerToken, err = readToken(r.get(ctx, login.TokenRef))
	case byCertificate:
		config.CertData, config.KeyData, err = readKeyPair(r.get(ctx, login.CertRef), r.get(ctx, login.KeyRef), r.get(ctx, login.PassphraseRef))
	case byOpenID:
		err = login.useOpenID(ctx, r, config)
	}
	if r.err != nil {
		return nil, r.err
	}
	return config, err
}

// readToken also takes a service account's token as its Secret holds it, in base64.
func readToken(text string) (string, error) {
	token := strings.TrimSpace(text)
	if decoded, err := base64.StdEncoding.DecodeString(token); err == nil && strings.HasPrefix(string(decoded), "eyJ") && strings.Count(string(decoded), ".") == 2 {
		token = strings.TrimSpace(string(decoded))
	}
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return "", step.Fail(step.Authentication, "the secret of serviceAccountTokenRef is not a token; store the token alone, on one line")
	}
	return token, nil
}
