package check

import (
	"errors"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/spec"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

func (w *walk) artifacts(stage *spec.Stage, deployer *spec.Step) {
	for _, artifact := range stage.Service.Artifacts() {
		if c := w.checker(stage, deployer); c.resolver.ArtifactPlan(artifact).MayAsk || c.resolver.IsCopied(artifact) {
			c.artifact(artifact)
		}
	}
}

// artifact checks one whose source may be asked.
func (c *checker) artifact(artifact spec.Artifact) {
	schema := c.walk.Catalog.Artifacts[artifact.Type].Schema
	c.run(schema, func() (any, *tree.Node) {
		resolved := c.resolver.Resolve(artifact.Spec)
		return schema.Decode(resolved, "the artifact's spec", c.Faults()), resolved
	})
}

func (c *checker) ArtifactFile(at diag.Pos) {
	stage := c.resolver.Stage
	switch artifact, err := c.resolver.FileArtifact(); {
	case err == nil:
		c.walk.checker(stage, c.resolver.Step).artifact(artifact)
	case errors.Is(err, step.ErrLater), stage.Service == nil && stage.Type == spec.DeploymentStage:
		// The service, or its artifact, is still an input.
	default:
		c.Faults().Errorf(at, diag.Reference, "%v", err)
	}
}
