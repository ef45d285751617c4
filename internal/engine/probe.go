package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/scope"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/spec"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// probesAtOnce bounds the programs and connections of one look at what pipelines need.
const probesAtOnce = 32

// Probed is what came of a step.Need. Its text is masked.
type Probed struct {
	Area, Name, Text string
	// At most one is set.
	Failed, Doubted, Skipped bool
}

// prober finds what pipelines need, and tries it.
type prober struct {
	*Engine
	host    *choreHost
	project source.Tree
	dir     string
	needs   []*need
}

type need struct {
	step.Need
	// id tells apart namesakes, such as connectors that two files define.
	id        string
	resolver  scope.Resolver
	referrers []*tree.Node
}

// Probe tries, side by side, the tools and connectors that pipelines need, and any further needs. It changes nothing.
func (e *Engine) Probe(ctx context.Context, project source.Tree, pipelines []*spec.Pipeline, further []step.Need) ([]Probed, error) {
	dir, erase, err := e.Scratch()
	if err != nil {
		return nil, err
	}
	defer erase()
	k := &keeper{store: e.Store, hider: newHider(func(context.Context, string) error { return nil })}
	p := &prober{Engine: e, host: &choreHost{keeper: k, log: io.Discard}, project: project, dir: dir}
	for _, n := range further {
		p.add(scope.Resolver{}, n, "")
	}
	for _, pipeline := range pipelines {
		for _, stage := range spec.AllStages(pipeline.Stages) {
			p.survey(ctx, scope.Resolver{Scope: p.scopeOf(ctx, pipeline), Stage: stage, Faults: new(diag.List)})
		}
	}
	results := make([]Probed, len(p.needs))
	var group errgroup.Group
	group.SetLimit(probesAtOnce)
	for i, n := range p.needs {
		group.Go(func() (err error) {
			env, err := p.env(n.resolver).Part(fmt.Sprint(i), "")
			if err == nil {
				results[i] = try(ctx, env, n.Need)
			}
			return err
		})
	}
	err = group.Wait()
	for i := range results {
		results[i].Name, results[i].Text = k.hider.Mask(results[i].Name), k.hider.Mask(results[i].Text)
	}
	return results, cmp.Or(err, ctx.Err())
}

// try does not wait for a probe that outstays its time, as a cluster's credential plugin may.
func try(ctx context.Context, env *step.Env, n step.Need) Probed {
	timeout := cmp.Or(n.Timeout, step.ProbeTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// The probe has a moment more, to say what it was waiting for.
	patience, stop := context.WithTimeout(steady(ctx), timeout+timeout/5)
	defer stop()
	done := make(chan Probed, 1)
	go func() {
		text, err := n.Probe(limited, env)
		result := Probed{Area: n.Area, Name: n.Name, Text: text}
		if err != nil {
			result.Text, result.Skipped, result.Doubted = err.Error(), errors.Is(err, step.ErrLater), errors.As(err, new(step.Doubt))
			if result.Failed = !result.Skipped && !result.Doubted; result.Failed && limited.Err() != nil {
				result.Text = fmt.Sprintf("no answer within %s: %v", timeout, err)
			}
		}
		done <- result
	}()
	select {
	case result := <-done:
		return result
	case <-patience.Done():
		return Probed{Area: n.Area, Name: n.Name, Failed: true, Text: fmt.Sprintf("no answer within %s; check the address, the network and any program that logs in", timeout)}
	}
}

// scopeOf knows nothing that a step, a file or an external manager would tell.
func (p *prober) scopeOf(ctx context.Context, pipeline *spec.Pipeline) *scope.Scope {
	return &scope.Scope{
		Pipeline: pipeline, Catalog: p.Catalog,
		Progress: func(string) scope.Progress { return scope.Progress{Status: expr.Unknown{}, Outputs: expr.Unknown{}} },
		File:     func(source.Store, string) ([]byte, error) { return nil, nil },
		Secret: func(ref string) (any, error) {
			if _, isManaged := (scope.Resolver{Scope: &scope.Scope{Pipeline: pipeline}}).Managed(ref); isManaged {
				return expr.Unknown{}, nil
			}
			value, err := p.host.Secret(ctx, ref)
			return expr.Secret{Ref: ref, Value: value}, err
		},
	}
}

func (p *prober) env(r scope.Resolver) *step.Env {
	env := &step.Env{Host: probeHost{p.host, r}, Machine: p.machine(p.dir, p.host.keeper)}
	if r.Step != nil {
		env.Place = r.Place()
	}
	return env
}

func (p *prober) add(r scope.Resolver, wanted step.Need, id string) (added *need, isNew bool) {
	id = wanted.Area + "\n" + wanted.Name + "\n" + id
	if at := slices.IndexFunc(p.needs, func(n *need) bool { return n.id == id }); at >= 0 {
		return p.needs[at], false
	}
	added = &need{Need: wanted, id: id, resolver: r}
	p.needs = append(p.needs, added)
	return added, true
}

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
