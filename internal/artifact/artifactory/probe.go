package artifactory

import (
	"context"

	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

func probe(ctx context.Context, env *step.Env, ref string, _ []*tree.Node) (string, error) {
	var c connectorSpec
	if err := web.ReadConnector(ctx, env, ref, connectorType, &c); err != nil {
		return "", err
	}
	return c.server().Probe(ctx, env, "api/repositories")
}
