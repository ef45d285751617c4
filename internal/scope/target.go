package scope

import (
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/spec"
)

const shortKeyLength = 6

// addTarget adds the names of the stage's service, environment and infrastructure. Before a run, one
// that is missing from a Deployment stage hangs on an input or on a fault that is reported elsewhere.
func (v stageView) addTarget(root object) {
	add := func(present bool, members object) {
		for name, member := range members {
			switch {
			case present:
				root[name] = member
			case v.isIncomplete():
				root[name] = constant(expr.Unknown{})
			}
		}
	}
	add(v.of.Service != nil, object{
		"service": v.service, "serviceVariables": v.serviceVariables, "serviceConfig": v.legacyService,
		"artifacts": v.artifacts, "artifact": v.primaryArtifact, "rollbackArtifact": v.rollbackArtifact,
		"manifests": v.manifests, "configFile": v.configFiles,
	})
	add(v.of.Environment != nil, object{"env": v.environment, "provisioner": v.provisioner})
	add(v.of.Infrastructure != nil, object{
		"infra":              v.infrastructure,
		"INFRA_KEY":          func() any { return v.infraKey(2 * sha1.Size) },
		"INFRA_KEY_SHORT_ID": func() any { return v.infraKey(shortKeyLength) },
	})
}

func (v stageView) isIncomplete() bool {
	return v.Run == nil && v.of.Type == spec.DeploymentStage && !v.of.HasMembers() && v.of.Fan == nil && !v.of.Skip
}

func (v stageView) environment() any {
	return meta(v.of.Environment.Meta).with(object{
		"type":           constant(v.of.Environment.Type),
		"environmentRef": constant(v.of.Environment.Identifier),
		"envGroupRef":    constant(v.of.Environment.Group),
		"variables":      func() any { return v.variables(v.of.Environment.Variables, v.root()) },
	})
}

func (v stageView) infrastructureRoot() any {
	return v.seenFrom(vantage{stage: v.of, infrastructure: v.of}).Root(v.of, nil)
}

func (v stageView) infrastructure() any {
	infrastructure := v.of.Infrastructure
	members := object{}
	for _, field := range infrastructure.Spec.Fields {
		members[field.Key] = func() any { return field.Value.Value(v.infrastructureRoot()) }
	}
	if connector, found := v.Pipeline.Connectors[infrastructure.Spec.Get("connectorRef").String()]; found {
		members["connector"] = constant(meta(connector.Meta))
	}
	variables := func() any { return v.variables(infrastructure.Variables, v.infrastructureRoot()) }
	return members.with(meta(infrastructure.Meta)).with(object{
		"infraIdentifier": constant(infrastructure.Identifier),
		"type":            constant(infrastructure.Type),
		"variables":       variables,
		"variable":        variables,
	})
}

// infraKey must match Harness's exactly: it names releases that are already live.
func (v stageView) infraKey(length int) expr.Computed {
	return func(e *expr.Evaluator) (any, error) {
		if v.of.HasMembers() {
			return nil, errors.New("it includes the service, and these steps provision for several; leave it out of them")
		}
		if v.of.Service == nil && v.isIncomplete() || v.of.Environment == nil {
			return expr.Unknown{}, nil
		}
		parts := []string{"", v.of.Environment.Identifier}
		if v.of.Service != nil {
			parts[0] = v.of.Service.Identifier
		}
		kind := v.Catalog.Infrastructures[v.of.Infrastructure.Type]
		for i, keys := range slices.Concat(kind.KeyFields, kind.OptionalKeyFields) {
			field := v.of.Infrastructure.Spec.Get(keys...)
			if field.IsEmpty() {
				if i < len(kind.KeyFields) {
					parts = append(parts, "")
				}
				continue
			}
			result, err := e.Resolve(field.Value(v.infrastructureRoot()))
			if err != nil || result.Unknown {
				return expr.Unknown{}, err
			}
			parts = append(parts, result.Text.String())
		}
		sum := sha1.Sum([]byte(strings.Join(parts, "-")))
		return hex.EncodeToString(sum[:])[:length], nil
	}
}

// provisioner is the outputs of the step that the infrastructure names, or else of all provisioner steps.
func (v stageView) provisioner() any {
	merged := provisioned{outputs: map[string]any{}, publisher: map[string]*spec.Step{}, open: v.of.Provisioning().Partial}
	for _, s := range spec.Leaves(v.of.Provisioning().Provisioner.Steps) {
		if i := v.of.Infrastructure; i != nil && i.Provisioner != "" && i.Provisioner != s.Identifier {
			continue
		}
		if definition, known := v.Catalog.Steps[s.Type]; known && !definition.Provisioner {
			continue
		}
		switch outputs := v.Progress(s.Path).Outputs.(type) {
		case expr.Unknown:
			merged.open = true
		case map[string]any:
			merged.add(s, outputs)
		}
	}
	return merged
}

type provisioned struct {
	outputs   map[string]any
	publisher map[string]*spec.Step
	// open says that some step's outputs are not known yet, so any name may turn up.
	open bool
}

func (p provisioned) add(s *spec.Step, outputs map[string]any) {
	for name, value := range outputs {
		if first := p.publisher[name]; first != nil {
			value = failing(fmt.Errorf("the steps %q and %q both publish %q; choose one with the infrastructure's spec.provisioner", first.Identifier, s.Identifier, name))
		}
		p.outputs[name], p.publisher[name] = value, s
	}
}

func (p provisioned) Member(name string) (any, bool) {
	if value, ok := p.outputs[name]; ok {
		return value, true
	}
	return expr.Unknown{}, p.open
}

func (p provisioned) Names() []string { return slices.Collect(maps.Keys(p.outputs)) }
