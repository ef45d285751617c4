package infra

import (
	"context"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// Needs returns the cluster of an infrastructure that reaches it by a kubeconfig: its own, or the machine's.
func Needs(piece step.Piece) []step.Need {
	s, isCluster := piece.Typed.(Spec)
	need := step.Need{Area: step.ConnectorArea, Name: "this machine's kubeconfig", Probe: s.probe}
	switch own := piece.Spec.Get("kubeconfig"); {
	case !isCluster, own == nil && piece.Spec.Get("connectorRef") != nil:
		return nil
	case own != nil:
		if need.Name = "the kubeconfig at " + own.At.String(); own.Unknown || s.Kubeconfig == "" || !step.Known(s.Kubeconfig) {
			need.Probe = func(context.Context, *step.Env) (string, error) { return "", step.Later("only a run can fill it in") }
		}
	}
	return []step.Need{need}
}

func probeConnector(ctx context.Context, env *step.Env, ref string, _ []*tree.Node) (string, error) {
	return (&Spec{ConnectorRef: ref}).probe(ctx, env)
}

// probe lists the cluster's APIs, which any user may, and which a cluster refuses to a stranger.
func (s *Spec) probe(ctx context.Context, env *step.Env) (string, error) {
	config, err := s.config(ctx, env)
	if err != nil {
		return "", err
	}
	if err := env.Hide(ctx, cluster.Credentials(config)...); err != nil {
		return "", err
	}
	client, err := cluster.New(config, "", env.Logf)
	if err != nil {
		return "", err
	}
	found, err := client.Capabilities(ctx)
	if err == nil && config.Insecure {
		err = step.Doubt(client.Server + " answers, but its certificate is not verified; replace insecure-skip-tls-verify with the cluster's certificate authority")
	}
	return "Kubernetes " + found.Version + " at " + client.Server, err
}
