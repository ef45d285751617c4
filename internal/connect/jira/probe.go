package jira

import (
	"context"

	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// probe asks who the user is, which Jira does not answer to a stranger.
func probe(ctx context.Context, env *step.Env, ref string, _ []*tree.Node) (string, error) {
	c, err := Open(ctx, env, ref)
	if err != nil {
		return "", err
	}
	return "Jira takes the login", c.get(ctx, "myself", new(struct{}))
}
