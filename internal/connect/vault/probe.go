package vault

import (
	"context"
	"fmt"
	"net/http"

	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// probe never logs in or sends a token: a secret id or a token may be good for one use, and that is the run's.
func probe(ctx context.Context, env *step.Env, ref string, _ []*tree.Node) (string, error) {
	connector, err := env.Connector(ctx, ref)
	if err != nil {
		return "", err
	}
	var s spec
	if err := step.Unmarshal(connector.Spec, &s); err != nil {
		return "", err
	}
	address, err := parseAddress(s.URL)
	if err != nil {
		return "", err
	}
	// The seal's status belongs to no namespace.
	c := &client{address: address, own: env}
	if err := c.findCredential(ctx, s); err != nil {
		return "", err
	}
	var status struct {
		Sealed  *bool
		Version string
	}
	switch err := c.call(ctx, http.MethodGet, "sys/seal-status", nil, &status); {
	case err != nil:
		return "", fmt.Errorf("check vaultUrl and the network: %w", err)
	case status.Sealed == nil:
		return "", fmt.Errorf("%s does not answer as Vault does; check vaultUrl", address)
	case *status.Sealed:
		return "", fmt.Errorf("the Vault at %s is sealed; unseal it", address)
	}
	return fmt.Sprintf("Vault %s at %s is unsealed; the login is at hand, and was not tried, as it may be good for one use", c.showable(status.Version), address), nil
}

func (c *client) findCredential(ctx context.Context, s spec) (err error) {
	switch method := s.method(); {
	case method == byToken:
		_, err = c.secret(ctx, s.AuthToken)
	case method == byAgent:
		_, err = c.file(ctx, "sinkPath", s.SinkPath)
	case method == byKubernetes:
		_, err = c.file(ctx, "serviceAccountTokenPath", s.AccountToken)
	case s.SecretID != "":
		_, err = c.secret(ctx, s.SecretID)
	}
	return err
}
