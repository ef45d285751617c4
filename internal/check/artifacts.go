package check

import (
	"github.com/berth-cd/berth/internal/connect/docker"
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/scope"
	"github.com/berth-cd/berth/internal/spec"
	"github.com/berth-cd/berth/internal/tree"
)

func (w *walk) artifacts(stage *spec.Stage, deployer *spec.Step) {
	for _, artifact := range stage.Service.Artifacts() {
		if scope.MayAskRegistry(artifact) {
			c, schema := w.checker(stage, deployer), docker.ArtifactSchema()
			c.run(schema, func() (any, *tree.Node) {
				resolved := c.resolver.Resolve(artifact.Spec)
				return schema.Decode(resolved, "the artifact's spec", &w.Faults), resolved
			})
		}
	}
}

func (c *checker) ArtifactFile(at diag.Pos) {
	if service := c.resolver.Stage.Service; service != nil && service.Artifact == nil {
		c.Faults().Errorf(at, diag.Reference, "the service %q has no primary artifact; add one", service.Identifier)
	}
}
