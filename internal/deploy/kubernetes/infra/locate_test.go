package infra

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/step"
)

// connectorOnly is a host that has one connector. Asking it for a secret panics.
type connectorOnly struct {
	step.Host
	spec string
}

func (h connectorOnly) Connector(_ context.Context, ref string) (step.Connector, error) {
	return step.Connector{Identifier: ref, Type: connectorType, Spec: json.RawMessage(h.spec)}, nil
}

func TestLocateNeedsNoLogin(t *testing.T) {
	host := connectorOnly{spec: `{"credential": {"type": "ManualConfig", "spec": {"masterUrl": "LOCALHOST:443/k8s/",
		"auth": {"type": "ServiceAccount", "spec": {"serviceAccountTokenRef": "token"}}}}}`}
	target := &step.Target{InfrastructureSpec: must(json.Marshal(Spec{ConnectorRef: "c", Namespace: "shop", ReleaseName: "web"}))}
	got, err := locate(t.Context(), &step.Env{Task: step.Task{Target: target}, Host: host})
	if want := "release web in namespace shop of https://localhost/k8s"; got.Address != want || err != nil {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func TestAnAccountThatMayNotReadNamespacesIsNotRefused(t *testing.T) {
	s := newSite(t)
	target, _, err := s.connect(byToken, keys{"serviceAccountTokenRef": s.kubectl("create", "token", "ci")})
	if err != nil {
		t.Fatal(err)
	}
	if id, err := target.Client.Identity(t.Context()); err != nil || id != (cluster.Identity{}) {
		t.Errorf("got %+v, %v, want nothing", id, err)
	}
	if err := target.Client.CheckIdentity(t.Context(), cluster.Identity{System: "a", Namespace: "b"}); err != nil {
		t.Error(err)
	}
}
