package artifact

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/berth-cd/berth/internal/step"
)

// ErrNoAPI says that a server answers, but not as its connector's type does.
var ErrNoAPI = errors.New("the server has no list of repositories where its API should")

// Probe asks for the list of repositories, which is at the given path of the server's API.
func (s Server) Probe(ctx context.Context, secrets step.Secrets, path string) (string, error) {
	response, err := s.Send(ctx, secrets, Request{Path: path, Accept: "application/json"})
	switch {
	case errors.Is(err, ErrNotFound), err == nil && !json.Valid(response.Body):
		return "", fmt.Errorf("%w; check the connector's %s", ErrNoAPI, s.URLKey)
	case err != nil && step.FailureOf(err).Class == step.Authorization:
		return "", step.Doubt(s.Vendor + " answers, but will not list its repositories; a run needs no list, so make sure only that the user may read its own")
	}
	return s.Vendor + " lists its repositories", err
}
