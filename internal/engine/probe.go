package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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
	k := &keeper{store: e.Store, hider: unstoredHider()}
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
