package sshkey

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Login is how to log in to a host: with the agent, else with Signers, else with Password.
// User and Port are the document's, if it names them.
type Login struct {
	User     string
	Port     int
	Agent    bool
	Signers  []ssh.Signer
	Password string
}

// LoadLogin is Load for a document of any credentialType.
func LoadLogin(ctx context.Context, access Access, ref string) (Login, error) {
	d, err := findDocument(ctx, access, ref)
	if err != nil {
		return Login{}, err
	}
	credential := d.Auth.Spec
	login := Login{User: credential.Spec.UserName, Port: d.Port, Agent: credential.Type == agent}
	switch credential.Type {
	case agent:
	case password:
		login.Password, err = credential.password(ctx, access, ref)
	default:
		login.Signers, err = d.signers(ctx, access, ref)
	}
	return login, err
}

func (c credential) password(ctx context.Context, access Access, ref string) (string, error) {
	value, err := access.Secret(ctx, c.Spec.Password)
	if err != nil {
		return "", fmt.Errorf("the SSH password %q: %w", ref, err)
	}
	value = strings.TrimRight(value, "\r\n")
	return value, access.Hide(ctx, value)
}

func (d document) signers(ctx context.Context, access Access, ref string) ([]ssh.Signer, error) {
	key, err := d.key(ctx, access, ref)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey(key.PEM)
	if err != nil {
		return nil, fmt.Errorf("the SSH key %q: %w", ref, err)
	}
	if d.Auth.Spec.Type == keyPath {
		if certified, ok := withCertificate(signer, d.Auth.Spec.Spec.KeyPath+"-cert.pub"); ok {
			return []ssh.Signer{certified, signer}, nil
		}
	}
	return []ssh.Signer{signer}, nil
}

// withCertificate, like ssh, passes over a file that is not a certificate for the key.
func withCertificate(signer ssh.Signer, file string) (ssh.Signer, bool) {
	text, _ := readKeyFile(file)
	public, _, _, _, _ := ssh.ParseAuthorizedKey([]byte(text))
	certificate, ok := public.(*ssh.Certificate)
	if !ok {
		return nil, false
	}
	certified, err := ssh.NewCertSigner(certificate, signer)
	return certified, err == nil
}
