package nexus

import (
	"context"
	"errors"

	"github.com/berth-cd/berth/internal/artifact"
	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// probe tries both generations if the connector names neither.
func probe(ctx context.Context, env *step.Env, ref string, _ []*tree.Node) (found string, err error) {
	var c connectorSpec
	if err := web.ReadConnector(ctx, env, ref, connectorType, &c); err != nil {
		return "", err
	}
	if c.Version != second.version {
		if found, err = third.server(c).Probe(ctx, env, "service/rest/v1/repositories"); c.Version != "" || !errors.Is(err, artifact.ErrNoAPI) {
			return found, err
		}
	}
	return second.server(c).Probe(ctx, env, "service/local/repositories")
}
