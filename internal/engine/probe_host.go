package engine

import (
	"context"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/scope"
	"github.com/berth-cd/berth/internal/step"
)

// probeHost is the Host of a probe. It never asks an external manager, whose login may be good for one use.
type probeHost struct {
	*choreHost
	resolver scope.Resolver
}

func (h probeHost) resolution() scope.Resolver {
	h.resolver.Faults = new(diag.List)
	return h.resolver
}

func (h probeHost) Secret(ctx context.Context, ref string) (string, error) {
	managed, isManaged := h.resolver.Managed(ref)
	if !isManaged {
		return h.choreHost.Secret(ctx, ref)
	}
	return "", step.Later("its secret %q is in %s, which only a run logs in to", ref, managed.Manager)
}

func (h probeHost) Connector(_ context.Context, ref string) (step.Connector, error) {
	r := h.resolution()
	connection, _ := r.Connector(diag.Pos{}, ref)
	return encodeKnown(r, connection)
}

func (h probeHost) Credential(_ context.Context, ref string) (step.Connector, bool, error) {
	r := h.resolution()
	if !r.HasCredential(ref) {
		return step.Connector{}, false, nil
	}
	connection, _ := r.Credential(ref)
	connector, err := encodeKnown(r, connection)
	return connector, true, err
}

func encodeKnown(r scope.Resolver, connection scope.Connection) (step.Connector, error) {
	if err := r.Faults.Err(); err != nil {
		return step.Connector{}, err
	}
	if connection.Resolved.HasUnknown() {
		return step.Connector{}, step.Later("%s has a value that only a run can fill in", connection.Identifier)
	}
	return connection.Encode()
}
