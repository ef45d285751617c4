package kubernetes

import (
	"context"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

type waitKeys struct {
	SkipSteadyStateCheck bool `json:"skipSteadyStateCheck,omitempty" doc:"Does not wait for workloads and Jobs."`
}

type applySpec struct {
	step.Common
	applyKeys
	waitKeys
	FilePaths      []string `json:"filePaths,omitempty" doc:"Files and folders, from the folder of the service's manifest."`
	ManifestSource *struct {
		Type string               `json:"type" required:"true" enum:"K8sManifest" unbuilt:"*" doc:"What the files are."`
		Spec service.ManifestSpec `json:"spec" required:"true" doc:"Where they are."`
	} `json:"manifestSource,omitempty" doc:"Manifests of the step's own, instead of filePaths."`
	Overrides     []service.Item `json:"overrides,omitempty" doc:"Values or patches that beat the service's."`
	SkipRendering bool           `json:"skipRendering,omitempty" doc:"Takes the files for plain YAML, not templates."`
}

// Validate wants files, since none would mean all of the service's.
func (s *applySpec) Validate(n *tree.Node, faults *diag.List) {
	switch hasFiles := len(service.CleanPaths(s.FilePaths)) > 0; {
	case n.HasUnknown():
	case !hasFiles && s.ManifestSource == nil:
		faults.Errorf(n.Where("filePaths"), diag.Required, "K8sApply has nothing to apply; give it filePaths or a manifestSource")
	case hasFiles && s.ManifestSource != nil:
		faults.Errorf(n.Where("filePaths"), diag.Invalid, "K8sApply has both filePaths and a manifestSource; remove one")
	}
	for _, override := range s.Overrides {
		if kind := override.Manifest.Type; kind != "" && kind != service.Values && kind != service.Patches {
			faults.Errorf(n.Where("overrides"), diag.Invalid, "an override is of type %s; make it %s or %s", kind, service.Values, service.Patches)
		}
	}
}

func (s applySpec) source() *service.Manifest {
	if s.ManifestSource == nil {
		return nil
	}
	return &service.Manifest{Identifier: "manifestSource", Type: s.ManifestSource.Type, Spec: s.ManifestSource.Spec}
}

func checkApply(c step.Checker, spec applySpec) {
	switch source := spec.source(); {
	case source == nil:
		service.CheckFiles(c, spec.Overrides)
	case spec.SkipRendering:
		checkStore(c, source.Spec.Store)
	default:
		service.Check(c, service.Spec{}.With(source, spec.Overrides))
	}
}

// checkStore checks that the files of a store exist.
func checkStore(c step.Checker, store service.ManifestStore) {
	if files, ok := c.Open(store.Files()); ok {
		for _, path := range store.Files().Paths() {
			files.Need(store.At, path)
		}
	}
}

// applyFiles leaves no revision: what it applies is no part of the release, and applying it again does no harm.
func applyFiles(ctx context.Context, env *step.Env, spec applySpec) (step.Outcome, error) {
	r, err := connect(ctx, env)
	if err != nil {
		return step.Outcome{}, err
	}
	if err := r.prepareApply(ctx, spec); err != nil {
		return step.Outcome{}, err
	}
	if err := r.apply(ctx, !spec.SkipDryRun); err != nil {
		return step.Outcome{}, err
	}
	if err := r.noteAmendment(ctx, r.Entries...); err != nil {
		return step.Outcome{}, err
	}
	workloads := r.workloads()
	if spec.SkipSteadyStateCheck {
		workloads = nil
	}
	if err := r.wait(ctx, workloads...); err != nil {
		return step.Outcome{}, err
	}
	return step.Outcome{Summary: r.summary(workloads)}, nil
}

func previewApply(ctx context.Context, env *step.Env, spec applySpec) (step.Preview, error) {
	r, err := look(ctx, env)
	if err != nil {
		return step.Preview{}, err
	}
	if err := r.prepareApply(ctx, spec); err != nil {
		return step.Preview{}, err
	}
	outlook, err := r.forecast(ctx)
	if err != nil {
		return step.Preview{}, err
	}
	return r.previewOf(outlook), nil
}

func (r *release) prepareApply(ctx context.Context, spec applySpec) error {
	request := service.Request{Files: service.CleanPaths(spec.FilePaths), Raw: spec.SkipRendering}
	if err := r.renderUnnumbered(ctx, request, spec.source(), spec.Overrides...); err != nil {
		return err
	}
	return r.fit(ctx)
}

// renderUnnumbered fills the entries with objects under the names written. Values files see the latest release's number.
// The source and the overrides are as in service.Spec.With.
func (r *release) renderUnnumbered(ctx context.Context, request service.Request, source *service.Manifest, overrides ...service.Item) error {
	svc, err := service.Of(r.env)
	if err != nil {
		return err
	}
	if err := r.readHistory(ctx); err != nil {
		return err
	}
	request.Target, request.Number = r.Target, r.latestNumber()
	rendered, err := svc.With(source, overrides).Render(ctx, r.env, request)
	r.fill(rendered, 0)
	return err
}
