package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/scope"
	"github.com/berth-cd/berth/internal/spec"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// survey notes the needs of one stage. The faults of its specs are for a check to report.
func (p *prober) survey(ctx context.Context, r scope.Resolver) {
	stage := r.Stage
	for _, s := range spec.Leaves(slices.Concat(stage.Lists()...)) {
		if definition, known := p.Catalog.Steps[s.Type]; known {
			own := r
			own.Step = s
			typed, resolved := own.StepSpec(definition)
			p.piece(ctx, own, step.Piece{Type: s.Type, Identifier: s.Identifier, Spec: resolved, Typed: typed, Traits: definition.Traits}, true)
		}
	}
	if i := stage.Infrastructure; i != nil && p.Catalog.Infrastructures[i.Type].Type != "" {
		typed, resolved := r.InfrastructureSpec()
		p.piece(ctx, r, step.Piece{Type: i.Type, Identifier: i.Identifier, Spec: resolved, Typed: typed}, true)
	}
	if s := stage.Service; s != nil && p.Catalog.Deployments[s.Type].Type != "" {
		typed, resolved := r.ServiceSpec()
		p.piece(ctx, r, step.Piece{Type: s.Type, Identifier: s.Identifier, Spec: resolved, Typed: typed}, true)
		for _, a := range s.Artifacts() {
			p.piece(ctx, r, step.Piece{Type: a.Type, Identifier: a.Identifier, Spec: r.Resolve(a.Spec)}, r.ArtifactPlan(a).MayAsk || r.IsCopied(a))
		}
		for _, file := range s.ConfigFiles {
			p.references(ctx, r, r.Resolve(file.Store), true)
		}
	}
	// A file may read any secret, so each secret manager counts as used.
	connectors := cmp.Or(stage.Owner, r.Pipeline).Connectors
	for _, ref := range slices.Sorted(maps.Keys(connectors)) {
		if p.Catalog.Connectors[connectors[ref].Type].ReadSecret != nil {
			p.connector(ctx, r, ref, nil, true)
		}
	}
}

func (p *prober) piece(ctx context.Context, r scope.Resolver, piece step.Piece, insist bool) {
	piece.Project = p.project
	for _, platform := range p.Catalog.Prerequisites {
		for _, n := range platform.Of(ctx, p.env(r), piece) {
			p.add(r, n, "")
		}
	}
	p.references(ctx, r, piece.Spec, insist)
}

// references notes the connectors that a spec names. Unless it is to insist, it passes over one that Berth could not use anyway.
func (p *prober) references(ctx context.Context, r scope.Resolver, n *tree.Node, insist bool) {
	switch ref := n.Get("connectorRef"); {
	case n == nil:
		return
	case ref == nil:
	case ref.Unknown:
		p.add(r, step.Need{Area: step.ConnectorArea, Name: ref.At.String(), Probe: func(context.Context, *step.Env) (string, error) {
			return "", step.Later("only a run can tell which connector this is")
		}}, "")
	case !ref.IsEmpty():
		p.connector(ctx, r, ref.String(), n, insist)
	}
	for _, item := range n.Items {
		p.references(ctx, r, item, insist)
	}
	for _, field := range n.Fields {
		p.references(ctx, r, field.Value, insist)
	}
}

func (p *prober) connector(ctx context.Context, r scope.Resolver, ref string, referrer *tree.Node, insist bool) {
	document := cmp.Or(r.Stage.Owner, r.Pipeline).Connectors[ref]
	kind, known := p.Catalog.Connectors[document.Type]
	if !known && !insist {
		return
	}
	// One document may go by several references, as with a scope before its identifier.
	n, isNew := p.add(r, step.Need{Area: step.ConnectorArea, Name: cmp.Or(document.Identifier, ref)}, document.At.String())
	if referrer != nil {
		n.referrers = append(n.referrers, referrer)
	}
	if !isNew {
		return
	}
	n.Probe = func(ctx context.Context, env *step.Env) (string, error) {
		if _, err := env.Connector(ctx, ref); err != nil {
			return "", err
		}
		if kind.Probe == nil {
			return "", step.Later("a connector of type %s has no probe", kind.Type)
		}
		return kind.Probe(ctx, env, ref, n.referrers)
	}
	if connection, sound := (probeHost{resolver: r}).resolution().Connector(diag.Pos{}, ref); sound {
		p.piece(ctx, r, step.Piece{Type: connection.Type, Identifier: ref, Spec: connection.Resolved, Typed: connection.Typed}, insist)
	}
}
