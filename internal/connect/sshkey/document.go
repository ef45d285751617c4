// Package sshkey turns SSHKey secret documents into what SSH logs in with.
package sshkey

import (
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// Type is the type of the secret document.
const Type = "SSHKey"

// The values of credentialType.
const (
	keyReference = "KeyReference"
	keyPath      = "KeyPath"
	password     = "Password"
	agent        = "Agent"
)

// Credential returns the secret document of type SSHKey.
func Credential() step.ConnectorType {
	return step.ConnectorType{Type: Type, Schema: step.SchemaOf(check)}
}

type document struct {
	Port int `json:"port,omitempty" doc:"The SSH port."`
	Auth struct {
		Type string     `json:"type" required:"true" enum:"SSH" unbuilt:"Kerberos" doc:"The protocol to log in by."`
		Spec credential `json:"spec" required:"true" doc:"What to log in with."`
	} `json:"auth" required:"true" doc:"How to log in."`
}

type credential struct {
	Type string `json:"credentialType" required:"true" enum:"KeyReference,KeyPath,Password,Agent" doc:"KeyReference takes spec.key, KeyPath spec.keyPath, and Password spec.password. Agent uses the keys at SSH_AUTH_SOCK. Git takes only the first two."`
	Spec struct {
		UserName   string `json:"userName,omitempty" doc:"The user to log in as; by default the one that runs Berth."`
		Key        string `json:"key,omitempty" doc:"The secret that holds the private key."`
		KeyPath    string `json:"keyPath,omitempty" doc:"The private key's file on this machine."`
		Passphrase string `json:"encryptedPassphrase,omitempty" doc:"The secret that holds the key's passphrase."`
		Password   string `json:"password,omitempty" doc:"The secret that holds the password."`
	} `json:"spec" doc:"The user, and the key or the password."`
}

func (c *credential) Validate(n *tree.Node, faults *diag.List) {
	spec := n.Get("spec")
	needed, known := map[string]string{keyReference: "key", keyPath: "keyPath", password: "password"}[c.Type]
	if known && (spec == nil || !spec.Unknown) && spec.Get(needed).IsEmpty() {
		faults.Errorf(n.Where("spec"), diag.Required, "a %s credential has no %s; add it", c.Type, needed)
	}
}

func check(c step.Checker, d document) {
	credential := d.Auth.Spec
	switch credential.Type {
	case keyReference:
		c.Secret(c.At("auth", "spec", "spec", "key"), credential.Spec.Key)
	case password:
		c.Secret(c.At("auth", "spec", "spec", "password"), credential.Spec.Password)
	}
	if credential.Spec.Passphrase != "" {
		c.Secret(c.At("auth", "spec", "spec", "encryptedPassphrase"), credential.Spec.Passphrase)
	}
}
