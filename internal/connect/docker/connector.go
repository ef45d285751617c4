// Package docker is the connector to a registry of images, and finds an artifact's tag and digest there.
//
// It speaks the two requests of the OCI distribution API that this takes, and never reads a layer.
package docker

import (
	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// Type is that of the connector, and of the artifact.
const Type = "DockerRegistry"

type spec struct {
	URL               string       `json:"dockerRegistryUrl" required:"true" doc:"The registry's URL."`
	Auth              web.Auth     `json:"auth" doc:"How to log in to the registry."`
	ProviderType      tree.Ignored `json:"providerType"`
	DelegateSelectors tree.Ignored `json:"delegateSelectors"`
	ExecuteOnDelegate tree.Ignored `json:"executeOnDelegate"`
}

// Connector returns the connector type.
func Connector() step.ConnectorType {
	return step.ConnectorType{Type: Type, Probe: probe, Schema: step.SchemaOf(check)}
}

func check(c step.Checker, s spec) {
	if _, err := parseRegistry(s.URL); err != nil && step.Known(s.URL) {
		c.Faults().Errorf(c.At("dockerRegistryUrl"), diag.Invalid, "%v", err)
	}
	s.Auth.Check(c)
}
