package service

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/infra"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/step"
)

// Request says how to render a service.
type Request struct {
	Target infra.Target
	// Number is the release's.
	Number int
	// Files, unless empty, are all that is rendered. They start at the manifest's folder.
	Files []string
	// Raw takes templates for plain YAML.
	Raw bool
}

// Rendering is what a service's manifests come to.
type Rendering struct {
	// Objects are in the order of applying, each in its namespace.
	Objects []*manifest.Object
	// Numbered are the ConfigMaps and Secrets that take the release's number, and Suffixed those that
	// take the suffix of a canary or a colour instead.
	Numbered, Suffixed []*manifest.Object
	// Hidden are the secret values that went into the objects.
	Hidden []string
	// Unrendered says that a preview has left out the chart's post-renderer.
	Unrendered bool
}

type renderer struct {
	Request
	Reader
	spec       Spec
	unrendered bool
}

// Render returns a service's objects.
func (s Spec) Render(ctx context.Context, env *step.Env, request Request) (Rendering, error) {
	r := &renderer{request, Reader{Env: env, Number: request.Number}, s, false}
	var all Rendering
	for _, m := range s.OfType(Templates, Kustomize, Chart) {
		objects, err := r.render(ctx, m)
		if err != nil {
			return Rendering{}, err
		}
		all.add(m.Spec, objects)
	}
	if len(all.Objects) == 0 {
		return Rendering{}, fmt.Errorf("service %s has nothing to deploy; give it a manifest of type %s, %s or %s that yields an object", env.Target.Service, Templates, Chart, Kustomize)
	}
	if err := HideSecrets(ctx, env, all.Objects...); err != nil {
		return Rendering{}, err
	}
	all.Hidden, all.Unrendered = r.Hidden, r.unrendered
	manifest.Sort(all.Objects)
	return all, place(ctx, request.Target, all.Objects, env.Looking)
}

func (r *renderer) render(ctx context.Context, m Manifest) ([]*manifest.Object, error) {
	switch m.Type {
	case Kustomize:
		return r.kustomize(ctx, m.Spec)
	case Chart:
		return r.chart(ctx)
	}
	return r.templates(ctx, m)
}

func (r *Rendering) add(m ManifestSpec, objects []*manifest.Object) {
	r.Objects = append(r.Objects, objects...)
	versioned := slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool { return !manifest.IsVersioned(o) })
	switch {
	case m.SkipResourceVersioning:
	case m.EnableDeclarativeRollback:
		r.Suffixed = append(r.Suffixed, versioned...)
	default:
		r.Numbered = append(r.Numbered, versioned...)
	}
}

// place gives each object the namespace that its kind calls for. In a preview, a kind may be yet to come.
func place(ctx context.Context, t infra.Target, objects []*manifest.Object, looking bool) error {
	seen := map[string]bool{}
	for _, o := range objects {
		namespaced, err := isNamespaced(ctx, t, o, objects)
		if looking && errors.Is(err, cluster.ErrNoSuchKind) {
			namespaced = true
		} else if err != nil {
			return err
		}
		t.Client.Place(o, namespaced)
		if seen[manifest.Address(o)] {
			return errors.New(t.Client.Name(o) + " is in the manifests twice; remove one")
		}
		seen[manifest.Address(o)] = true
	}
	return nil
}

func isNamespaced(ctx context.Context, t infra.Target, o *manifest.Object, release []*manifest.Object) (bool, error) {
	if i := slices.IndexFunc(release, func(other *manifest.Object) bool { return manifest.Defines(other, o) }); i >= 0 {
		return manifest.Text(release[i], "spec", "scope") == "Namespaced", nil
	}
	return t.Client.IsNamespaced(ctx, o)
}

// HideSecrets masks the data of those objects that are Secrets, since the API server's errors may quote it.
func HideSecrets(ctx context.Context, env *step.Env, objects ...*manifest.Object) error {
	var values []string
	for _, o := range objects {
		values = append(values, manifest.SecretValues(o)...)
	}
	if len(values) == 0 {
		return nil
	}
	return env.Hide(ctx, values...)
}
