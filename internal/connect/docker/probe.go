package docker

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

func probe(ctx context.Context, env *step.Env, ref string, _ []*tree.Node) (string, error) {
	var s spec
	if err := web.ReadConnector(ctx, env, ref, Type, &s); err != nil {
		return "", err
	}
	login, err := s.Auth.Read(ctx, env)
	if err != nil {
		return "", err
	}
	return Ping(ctx, s.URL, login, env.Hide)
}

// Ping asks for the root of a registry's API, and logs in if there is a login. It reads no repository.
func Ping(ctx context.Context, registry string, login web.Basic, hide Hider) (string, error) {
	root, _, err := Query{Registry: registry}.locate()
	if err != nil {
		return "", err
	}
	c, found := &client{root: root, login: login, hide: hide}, "the registry at "+root.Host+" answers"
	response, err := exchange(ctx, http.MethodGet, root.String(), "application/json", "")
	if err == nil && response.Status == http.StatusUnauthorized {
		challenges := response.Header.Values("WWW-Authenticate")
		issuesTokens := strings.Contains(strings.ToLower(strings.Join(challenges, ",")), "bearer ")
		// Whether nobody gets a token depends on the repository.
		if issuesTokens && login == (web.Basic{}) {
			return found, nil
		}
		found += ", and takes the login"
		if c.authorization, err = c.meet(ctx, challenges); err != nil || issuesTokens {
			return found, err
		}
		response, err = exchange(ctx, http.MethodGet, root.String(), "application/json", c.authorization)
	}
	if err == nil && response.Status != http.StatusOK {
		err = fmt.Errorf("the registry at %s answered %s; check the connector's URL and login", root.Host, response.StatusLine())
	}
	return found, err
}
