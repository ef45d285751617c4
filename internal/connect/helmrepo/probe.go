package helmrepo

import (
	"context"
	"fmt"
	"net/http"

	"github.com/berth-cd/berth/internal/connect/docker"
	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

func probe(typ string) step.ConnectorProbe {
	return func(ctx context.Context, env *step.Env, ref string, _ []*tree.Node) (string, error) {
		r, err := Open(ctx, env, ref, typ)
		switch {
		case err != nil:
			return "", err
		case r.OCI:
			return docker.Ping(ctx, r.URL.Scheme+"://"+r.URL.Host, r.Basic, env.Hide)
		}
		return r.findIndex(ctx)
	}
}

// findIndex does not read the index, which may be huge.
func (r Repository) findIndex(ctx context.Context) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.URL.JoinPath("index.yaml").String(), nil)
	if err != nil {
		return "", err
	}
	if login := r.Authorization(); login != "" {
		request.Header.Set("Authorization", login)
	}
	response, err := web.NewClient().Do(request)
	if err != nil {
		return "", web.TransportFailure(request, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s answered %s when asked for index.yaml; check helmRepoUrl and the login", r.URL.Host, web.Response{Status: response.StatusCode}.StatusLine())
	}
	return "the repository at " + r.URL.Host + " has an index", nil
}
