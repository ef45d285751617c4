// Package infra is the infrastructure type KubernetesDirect: which cluster, how to log in, and which release.
package infra

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// Type returns the infrastructure type KubernetesDirect.
func Type() step.Infrastructure {
	return step.Infrastructure{
		Type:        "KubernetesDirect",
		Deployments: []string{"Kubernetes", "NativeHelm"},
		KeyFields:   [][]string{{"connectorRef"}, {"namespace"}},
		Defaults:    map[string]string{"releaseName": "release-<+INFRA_KEY_SHORT_ID>"},
		Schema:      step.SchemaOf(checkInfrastructure),
		ForScripts:  forScripts,
		Locate:      locate,
	}
}

// Spec is the spec of a KubernetesDirect infrastructure.
type Spec struct {
	ConnectorRef string `json:"connectorRef,omitempty" doc:"A K8sCluster connector; without one, the machine's own kubeconfig is used."`
	Namespace    string `json:"namespace" required:"true" doc:"The namespace of the release."`
	ReleaseName  string `json:"releaseName" doc:"The name under which the release's history is kept; by default release-<+INFRA_KEY_SHORT_ID>."`
	Kubeconfig   string `json:"kubeconfig,omitempty" doc:"The text of a kubeconfig, which beats connectorRef."`
}

// Validate refuses a kubeconfig or connectorRef that came out empty, which would send the release to the machine's own cluster.
func (s *Spec) Validate(n *tree.Node, faults *diag.List) {
	if given := n.Get("kubeconfig"); given != nil && given.Kind == tree.Scalar && given.IsEmpty() {
		faults.Errorf(given.At, diag.Invalid, "kubeconfig is empty; give it the text of one, or remove the key to use this machine's")
	}
	if given := n.Get("connectorRef"); given != nil && given.Kind == tree.Scalar && given.IsEmpty() && n.Get("kubeconfig").IsEmpty() {
		faults.Errorf(given.At, diag.Invalid, "connectorRef is empty; name a connector, or remove the key to use this machine's kubeconfig")
	}
}

func checkInfrastructure(c step.Checker, spec Spec) {
	switch {
	case c.Written("kubeconfig") != "":
	case c.Written("connectorRef") != "":
		c.Connector(c.At("connectorRef"), spec.ConnectorRef, connectorType)
	default:
		checkMachine(c)
	}
	check := func(key, value string, rule func(string) error) {
		if err := rule(value); err != nil && value != "" && step.Known(value) {
			c.Faults().Errorf(c.At(key), diag.Invalid, "%v", err)
		}
	}
	check("namespace", spec.Namespace, checkNamespace)
	check("releaseName", spec.ReleaseName, checkReleaseName)
}

func checkNamespace(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q is not a valid namespace; use up to 63 lower-case letters, digits and '-', with no '-' at either end", name)
	}
	return nil
}

// checkReleaseName wants a name that can be both an object's name and a label's value.
func checkReleaseName(name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 || len(validation.IsValidLabelValue(name)) > 0 {
		return fmt.Errorf("%q is not a valid releaseName; use up to 63 lower-case letters, digits, '-' and '.', with a letter or digit at each end", name)
	}
	return nil
}

// Target is a release's place: a name, in a namespace of a cluster.
type Target struct {
	Client  *cluster.Client
	Release string

	config *rest.Config
}

// WriteKubeconfig writes a private file with which a program reaches the target as Client does.
func (t Target) WriteKubeconfig(path string) error {
	return cluster.WriteConfig(t.config, t.Client.Namespace, path)
}

func specOf(env *step.Env) (spec Spec, err error) {
	if env.Target == nil {
		return spec, fmt.Errorf("%s needs a Deployment stage", env.Type)
	}
	if fault := env.Target.Fault; fault != nil {
		return spec, step.Fail(fault.Class, "%s", fault.Message)
	}
	if err := step.Unmarshal(env.Target.InfrastructureSpec, &spec); err != nil {
		return spec, fmt.Errorf("reading the infrastructure: %w", err)
	}
	return spec, errors.Join(checkNamespace(spec.Namespace), checkReleaseName(spec.ReleaseName))
}

// Connect reads the stage's infrastructure, with today's credentials.
func Connect(ctx context.Context, env *step.Env) (Target, error) {
	spec, err := specOf(env)
	if err != nil {
		return Target{}, err
	}
	config, err := spec.config(ctx, env)
	if err != nil {
		return Target{}, err
	}
	if err := env.Hide(ctx, cluster.Credentials(config)...); err != nil {
		return Target{}, err
	}
	if config.Insecure {
		env.Logf("warning: the cluster's certificate is not verified, as the kubeconfig has insecure-skip-tls-verify")
	}
	client, err := cluster.New(config, spec.Namespace, env.Logf)
	return Target{client, spec.ReleaseName, config}, err
}

func (s *Spec) config(ctx context.Context, env *step.Env) (*rest.Config, error) {
	if s.Kubeconfig != "" {
		return cluster.ParseConfig(s.Kubeconfig)
	}
	if s.ConnectorRef == "" {
		return cluster.MachineConfig()
	}
	var connector connectorSpec
	if err := web.ReadConnector(ctx, env, s.ConnectorRef, connectorType, &connector); err != nil {
		return nil, err
	}
	config, err := connector.config(ctx, env)
	if err != nil {
		return nil, fmt.Errorf("connector %s: %w", s.ConnectorRef, err)
	}
	return config, nil
}

// Key names the history that the steps of one kind keep of the release.
func (t Target) Key(kind string, place step.Place) ledger.Key {
	return ledger.Key{
		Kind: kind, Org: place.Org, Project: place.Project,
		Name: t.Release, Address: t.Client.Server + "/namespaces/" + t.Client.Namespace,
	}
}
