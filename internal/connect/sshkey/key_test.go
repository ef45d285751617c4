package sshkey

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/testbed/gitserver"
	"github.com/berth-cd/berth/internal/tree"
)

type access struct {
	document json.RawMessage
	secrets  map[string]string
	hidden   []string
}

func (a *access) Credential(context.Context, string) (step.Connector, bool, error) {
	return step.Connector{Type: Type, Spec: a.document}, a.document != nil, nil
}

func (a *access) Secret(_ context.Context, ref string) (string, error) { return a.secrets[ref], nil }

func (a *access) Hide(_ context.Context, values ...string) error {
	a.hidden = append(a.hidden, values...)
	return nil
}

func decode(credential string) (spec any, faults diag.List) {
	root := tree.Parse("key.yaml", []byte("{port: 22, auth: {type: SSH, spec: {"+credential+"}}}"))[0].Root
	return Credential().Decode(root, "spec", &faults), faults
}

func TestLoad(t *testing.T) {
	key := gitserver.NewKey(t)
	locked := key.Locked(t, "dummy phrase")
	home := t.TempDir()
	t.Setenv("HOME", home)
	if err := os.WriteFile(filepath.Join(home, "id"), []byte(key.PEM), 0o600); err != nil {
		t.Fatal(err)
	}
	const withPhrase = "credentialType: KeyReference, spec: {key: key, encryptedPassphrase: phrase}"
	for name, c := range map[string]struct{ credential, key, phrase, failure string }{
		"bare secret":  {key: strings.TrimSpace(strings.ReplaceAll(key.PEM, "\n", "\r\n"))},
		"path":         {credential: "credentialType: KeyPath, spec: {keyPath: ~/id}"},
		"passphrase":   {credential: withPhrase, key: locked, phrase: "dummy phrase\n"},
		"wrong phrase": {credential: withPhrase, key: locked, phrase: "other", failure: "does not open"},
		"no phrase":    {key: locked, failure: "needs a passphrase"},
		"no key":       {key: "ssh-ed25519 AAAA", failure: "not the .pub"},
		"password":     {credential: "credentialType: Password, spec: {password: phrase}", failure: "only to log in to hosts"},
		"agent":        {credential: "credentialType: Agent", failure: "only to log in to hosts"},
		"no file":      {credential: "credentialType: KeyPath, spec: {keyPath: ~/none}", failure: "no such file"},
	} {
		t.Run(name, func(t *testing.T) {
			a := &access{secrets: map[string]string{"key": c.key, "phrase": c.phrase}}
			if c.credential != "" {
				spec, faults := decode(c.credential)
				if a.document, _ = json.Marshal(spec); len(faults) > 0 {
					t.Fatal(faults)
				}
			}
			got, err := Load(t.Context(), a, "key")
			if c.failure != "" {
				if err == nil || !strings.Contains(err.Error(), c.failure) {
					t.Fatalf("got %v, want %q", err, c.failure)
				}
				return
			}
			if err == nil {
				_, err = ssh.ParsePrivateKey(got.PEM)
			}
			if err != nil {
				t.Fatal(err)
			}
			if !slices.Contains(a.hidden, string(got.PEM)) {
				t.Error("the unlocked key is not hidden")
			}
		})
	}
}

func TestFaults(t *testing.T) {
	for credential, want := range map[string]diag.Code{
		"credentialType: KeyReference, spec: {keyPath: id}": diag.Required,
		"credentialType: KeyPath, spec: {key: id}":          diag.Required,
		"credentialType: KeyPath":                           diag.Required,
		"credentialType: Password, spec: {userName: u}":     diag.Required,
	} {
		if _, faults := decode(credential); len(faults) != 1 || faults[0].Code != want {
			t.Errorf("%s gave %v, want one fault of kind %s", credential, faults, want)
		}
	}
}
