package git

import (
	"context"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// Git 2.29 brought `init --object-format`.
var tool = step.Tool{Name: "git", Args: []string{"version"}, Least: "2.29"}

// Prerequisites returns git, for its connectors.
func Prerequisites() step.Prerequisites {
	return step.Prerequisites{Tools: []step.Tool{tool}, Of: func(_ context.Context, _ *step.Env, piece step.Piece) []step.Need {
		if !slices.Contains(ConnectorTypes(), piece.Type) {
			return nil
		}
		return []step.Need{tool.Need()}
	}}
}

// probe asks each repository that a store names for its HEAD, and fetches nothing.
func probe(ctx context.Context, env *step.Env, ref string, stores []*tree.Node) (string, error) {
	var read []string
	for _, written := range stores {
		var store source.Store
		if store.Spec.ConnectorRef, store.Spec.RepoName = ref, written.Get("repoName").String(); written.Get("repoName").HasUnknown() {
			continue
		}
		r, err := findRemote(ctx, env, store)
		if err != nil {
			return "", err
		}
		if slices.Contains(read, r.url) {
			continue
		}
		dir, err := makeFolder(env.Dir)
		if err != nil {
			return "", err
		}
		c, err := newClone(ctx, r, dir)
		if err == nil {
			_, err = c.git(ctx, "ls-remote", "--", c.url, "HEAD")
		}
		if err != nil {
			return "", err
		}
		read = append(read, r.url)
	}
	if read == nil {
		return "", step.Later("only a run can tell which repository it is for")
	}
	return "can read " + strings.Join(read, ", "), nil
}
