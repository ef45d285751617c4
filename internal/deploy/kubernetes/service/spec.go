// Package service reads the definition of a Kubernetes or Helm service, and renders its manifests.
package service

import (
	"fmt"
	"slices"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// The types of manifest.
const (
	Templates = "K8sManifest"
	Chart     = "HelmChart"
	Kustomize = "Kustomize"
	Values    = "Values"
	Patches   = "KustomizePatches"
)

// Spec is a service's serviceDefinition.spec.
type Spec struct {
	Manifests              []Item `json:"manifests,omitempty" doc:"The service's manifests, values files and patches."`
	ManifestConfigurations struct {
		PrimaryManifestRef string `json:"primaryManifestRef,omitempty" doc:"The identifier of the chart to deploy."`
	} `json:"manifestConfigurations,omitzero" doc:"Chooses among several Helm charts."`
	Hooks tree.Unsupported `json:"hooks,omitzero"`

	// partial says that only the run can tell which files the service has.
	partial bool
}

// Item is an item of a list of manifests.
type Item struct {
	Manifest Manifest `json:"manifest" required:"true" doc:"One set of manifests, values or patches."`
}

// Manifest is a set of files with one purpose.
type Manifest struct {
	Identifier string       `json:"identifier" required:"true" doc:"The name by which an override replaces it."`
	Type       string       `json:"type" required:"true" enum:"K8sManifest,HelmChart,Kustomize,Values,KustomizePatches" unbuilt:"*" doc:"What the files are. K8sManifest is Go templates of objects."`
	Spec       ManifestSpec `json:"spec" required:"true" doc:"Where its files are."`
}

// ManifestSpec has the keys of every type of manifest.
type ManifestSpec struct {
	At                        diag.Pos      `json:"-"`
	Store                     ManifestStore `json:"store" required:"true" doc:"The files or folders."`
	ValuesPaths               []string      `json:"valuesPaths,omitempty" doc:"Values files, from the root of the same store."`
	OptionalValuesYaml        bool          `json:"optionalValuesYaml,omitempty" doc:"Passes over a values file that does not exist."`
	SkipResourceVersioning    bool          `json:"skipResourceVersioning,omitempty" doc:"Leaves the names of ConfigMaps and Secrets as they are."`
	EnableDeclarativeRollback bool          `json:"enableDeclarativeRollback,omitempty" doc:"Does not number ConfigMaps and Secrets, but gives a canary or a colour its own."`
	chartKeys
	kustomizeKeys
	Metadata tree.Ignored `json:"metadata,omitzero"`
}

// Validate notes unknown values, since a list that is unknown decodes as an empty one.
func (s *Spec) Validate(n *tree.Node, _ *diag.List) { s.partial = n.HasUnknown() }

// Validate checks that the store suits the manifest.
func (m *Manifest) Validate(n *tree.Node, faults *diag.List) {
	store := m.Spec.Store.Type
	if m.yieldsObjects() && (store == inherited || store == inline) {
		faults.Errorf(n.Where("spec", "store", "type"), diag.Invalid, "a %s cannot have a store of type %s; put its files in the project or in Git", m.Type, store)
	}
	m.validateChart(n.Get("spec"), faults)
}

func (m Manifest) yieldsObjects() bool {
	return m.Type == Templates || m.Type == Chart || m.Type == Kustomize
}

// Of returns the spec of the service that a step deploys.
func Of(env *step.Env) (Spec, error) {
	var spec Spec
	if err := step.Unmarshal(env.Target.ServiceSpec, &spec); err != nil {
		return spec, fmt.Errorf("reading the service: %w", err)
	}
	return spec, nil
}

// OfType returns the service's manifests of some types, in the order written.
func (s Spec) OfType(types ...string) []Manifest {
	var found []Manifest
	primary := s.ManifestConfigurations.PrimaryManifestRef
	for _, item := range s.Manifests {
		m := item.Manifest
		if slices.Contains(types, m.Type) && (m.Type != Chart || primary == "" || primary == m.Identifier) {
			found = append(found, m)
		}
	}
	return found
}

// With returns the service with further values or patches. Unless source is nil, it takes the place of
// all the service's own manifests.
func (s Spec) With(source *Manifest, overrides []Item) Spec {
	if source != nil {
		s = Spec{Manifests: []Item{{*source}}}
	}
	s.Manifests = slices.Concat(s.Manifests, overrides)
	return s
}
