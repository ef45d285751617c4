package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/compare"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

type deleteSpec struct {
	step.Common
	flagKeys
	DeleteResources deletion `json:"deleteResources" required:"true" doc:"What to delete."`
}

type deletion struct {
	Type string `json:"type" required:"true" enum:"ResourceName,ManifestPath,ReleaseName" doc:"Objects by name, those of some manifests, or the whole release."`
	Spec struct {
		ResourceNames    []string `json:"resourceNames,omitempty" doc:"ResourceName: each is [NAMESPACE/]KIND/NAME."`
		ManifestPaths    []string `json:"manifestPaths,omitempty" doc:"ManifestPath: files and folders, from the folder of the service's manifest."`
		AllManifestPaths bool     `json:"allManifestPaths,omitempty" doc:"ManifestPath: all the manifests that a release applies."`
		DeleteNamespace  bool     `json:"deleteNamespace,omitempty" doc:"ReleaseName: also deletes the namespaces among the release's objects."`
	} `json:"spec,omitzero" doc:"The keys of that type."`
}

// Validate refuses an empty list, which must never be taken for everything.
func (d *deletion) Validate(n *tree.Node, faults *diag.List) {
	switch {
	case n.HasUnknown():
	case d.Type == "ResourceName" && len(d.Spec.ResourceNames) == 0:
		faults.Errorf(n.Where("spec"), diag.Required, "deleteResources names nothing; add spec.resourceNames")
	case d.Type == "ManifestPath" && !d.Spec.AllManifestPaths && len(service.CleanPaths(d.Spec.ManifestPaths)) == 0:
		faults.Errorf(n.Where("spec"), diag.Required, "deleteResources names no file; add spec.manifestPaths, or set spec.allManifestPaths")
	}
	for _, name := range d.Spec.ResourceNames {
		checkRef(name, n.Where("spec", "resourceNames"), faults)
	}
}

func deleteResources(ctx context.Context, env *step.Env, spec deleteSpec) (step.Outcome, error) {
	what := spec.DeleteResources
	if what.Type == "ReleaseName" {
		return deleteRelease(ctx, env, what.Spec.DeleteNamespace)
	}
	r, err := connect(ctx, env)
	if err != nil {
		return step.Outcome{}, err
	}
	live, err := r.objectsToDelete(ctx, what)
	if err != nil {
		return step.Outcome{}, err
	}
	outcome, err := r.deleteAll(ctx, live)
	if err != nil {
		return outcome, err
	}
	gone := make([]*entry, len(live))
	for i, o := range live {
		gone[i] = &entry{Before: o}
	}
	return outcome, r.noteAmendment(ctx, gone...)
}

func previewDelete(ctx context.Context, env *step.Env, spec deleteSpec) (step.Preview, error) {
	r, err := look(ctx, env)
	if err != nil {
		return step.Preview{}, err
	}
	what := spec.DeleteResources
	var live []*manifest.Object
	if what.Type == "ReleaseName" {
		live, _, err = r.wholeRelease(ctx, what.Spec.DeleteNamespace)
	} else {
		live, err = r.objectsToDelete(ctx, what)
	}
	if err != nil {
		return step.Preview{}, err
	}
	outlook := new(compare.Outlook)
	for _, o := range live {
		outlook.Add(o, nil)
	}
	preview := r.previewOf(outlook)
	if what.Type == "ReleaseName" {
		preview.Forecasts[0].Destroy, preview.Forecasts[0].Targeted = true, false
	}
	return preview, nil
}

func (r *release) objectsToDelete(ctx context.Context, what deletion) ([]*manifest.Object, error) {
	named := r.objectsInFiles
	if what.Type == "ResourceName" {
		named = r.objectsNamed
	}
	objects, err := named(ctx, what)
	if err != nil {
		return nil, err
	}
	live, err := r.existing(ctx, objects)
	// Who names an object means it. A manifest may only happen to match one.
	if err == nil && what.Type == "ManifestPath" {
		err = each(live, func(o *manifest.Object) error { return r.checkOwner(o, o) })
	}
	return live, err
}

func (r *release) objectsNamed(ctx context.Context, what deletion) (objects []*manifest.Object, err error) {
	for _, name := range what.Spec.ResourceNames {
		o, err := r.identify(ctx, name)
		if err != nil {
			return nil, err
		}
		objects = append(objects, o)
	}
	return objects, nil
}

func (r *release) objectsInFiles(ctx context.Context, what deletion) ([]*manifest.Object, error) {
	var request service.Request
	if !what.Spec.AllManifestPaths {
		request.Files = service.CleanPaths(what.Spec.ManifestPaths)
	}
	if err := r.renderUnnumbered(ctx, request, nil); err != nil {
		return nil, err
	}
	// A release applies ConfigMaps and Secrets under its number, so one with the plain name may be anybody's.
	var objects, configuration []*manifest.Object
	for _, e := range r.Entries {
		if e.Role != numbered {
			objects = append(objects, e.Object)
			continue
		}
		versioned := manifest.Identity(e.Object)
		versioned.SetName(manifest.Suffixed(e.Object.GetName(), strconv.Itoa(r.latestNumber())))
		configuration = append(configuration, e.Object, versioned)
	}
	live, err := r.existing(ctx, configuration)
	for _, o := range live {
		if cluster.WasApplied(o) {
			objects = append(objects, o)
		} else {
			r.env.Logf("%s is left alone: Berth did not apply it", r.Client.Name(o))
		}
	}
	return objects, err
}

// existing returns the live form of those of some objects that exist, each once.
func (r *release) existing(ctx context.Context, objects []*manifest.Object) ([]*manifest.Object, error) {
	var entries []*entry
	seen := map[string]bool{}
	for _, o := range objects {
		if !seen[manifest.Address(o)] {
			seen[manifest.Address(o)], entries = true, append(entries, &entry{Object: o})
		}
	}
	err := each(entries, func(e *entry) (err error) {
		e.Object, err = r.Client.Get(ctx, e.Object)
		return err
	})
	return where(objectsOf(entries), func(live *manifest.Object) bool { return live != nil }), err
}

// deleteAll deletes live objects in the reverse of the order of applying, and waits until they are gone.
func (r *release) deleteAll(ctx context.Context, live []*manifest.Object) (step.Outcome, error) {
	if len(live) == 0 {
		return step.Outcome{Summary: "there is nothing to delete"}, nil
	}
	manifest.Sort(live)
	slices.Reverse(live)
	for _, o := range live {
		if err := r.Client.Delete(ctx, o); err != nil {
			return step.Outcome{}, fmt.Errorf("cannot delete %w", err)
		}
		r.env.Logf("%s deleted", r.Client.Name(o))
	}
	if err := each(live, func(o *manifest.Object) error { return r.Client.AwaitGone(ctx, o) }); err != nil {
		return step.Outcome{}, err
	}
	return step.Outcome{Summary: "deleted " + list(r.names(live))}, nil
}
