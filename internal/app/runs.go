package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/flow"
	"github.com/berth-cd/berth/internal/spec"
	"github.com/berth-cd/berth/internal/store"
)

// FindRun returns the id of the run that a user names: by its id, the start of it, or "last".
func (a *App) FindRun(ctx context.Context, name string) (string, error) {
	exists, err := a.openIfExists(ctx)
	var runs []store.Run
	switch {
	case err != nil:
	case exists && name == "last":
		runs, err = a.store.Runs(ctx, 1)
	case exists && name != "":
		runs, err = a.store.RunsStartingWith(ctx, strings.ToLower(name), 2)
	}
	switch {
	case err != nil:
		return "", err
	case len(runs) > 1:
		return "", fmt.Errorf("several runs start with %q; type more of the id", name)
	case len(runs) == 0 && name == "last":
		return "", fmt.Errorf("there are no runs in %s yet; start one with `berth run`", a.data)
	case len(runs) == 0:
		return "", fmt.Errorf("there is no run %q in %s; list them with `berth runs`", name, a.data)
	}
	return runs[0].ID, nil
}

// Runs returns the newest runs, newest first.
func (a *App) Runs(ctx context.Context, limit int) ([]Summary, error) {
	summaries := []Summary{}
	if exists, err := a.openIfExists(ctx); !exists {
		return summaries, err
	}
	runs, err := a.store.Runs(ctx, limit)
	for _, run := range runs {
		summary, err := a.summaryOf(ctx, run)
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, summary)
	}
	return summaries, err
}

// Summary returns the summary of one run.
func (a *App) Summary(ctx context.Context, id string) (Summary, error) {
	run, err := a.store.Run(ctx, id)
	if err != nil {
		return Summary{}, err
	}
	return a.summaryOf(ctx, run)
}

// Progress is a run's tree and its state as of one event.
type Progress struct {
	Root  *flow.Node
	Nodes map[string]store.Node
	Event int64

	pipeline *spec.Pipeline
}

// Progress returns where a run stands, for a viewer to follow on from with Events.
func (a *App) Progress(ctx context.Context, id string) (Progress, error) {
	run, err := a.store.Run(ctx, id)
	if err != nil {
		return Progress{}, err
	}
	return progressOf(ctx, a.store, run)
}

func progressOf(ctx context.Context, s *store.Store, run store.Run) (p Progress, err error) {
	if pruning, err := s.Pruning(ctx, run.ID); err != nil {
		return p, err
	} else if pruning.Whole {
		return p, prunedError(run.ID, pruning.At)
	}
	definition, err := s.Definition(ctx, run)
	if err != nil {
		return p, err
	}
	if p.Event, err = s.LastEvent(ctx, run.ID); err == nil {
		p.Nodes, err = s.Nodes(ctx, run.ID)
	}
	p.pipeline = definition.Unroll(p.Nodes)
	p.Root = flow.Build(p.pipeline)
	return p, err
}

// Events passes on a run's events that come after seq, or with a path, those of one step.
// It returns the seq of the last.
func (a *App) Events(ctx context.Context, id, path string, seq int64, each func(store.Event) error) (int64, error) {
	const page = 32
	for {
		events, err := a.store.Events(ctx, id, path, seq, page)
		for _, event := range events {
			if err := each(event); err != nil {
				return seq, err
			}
			seq = event.Seq
		}
		if err != nil || len(events) < page {
			return seq, err
		}
	}
}

// FindStep returns the path of the step that a user names: by its path, or the end of it.
func (p Progress) FindStep(name string) (string, error) {
	var paths []string
	for _, node := range slices.Concat(p.Root.Steps(), p.Root.Rollback.Steps()) {
		if flow.IsWorthShowing(node, p.Nodes[node.Path].Record) {
			paths = append(paths, node.Path)
		}
	}
	return pickStep(paths, name)
}

func pickStep(paths []string, name string) (string, error) {
	matches := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		stage, _, _ := strings.Cut(path, "/")
		short := stage + path[strings.LastIndexByte(path, '/'):]
		return name != "" && name != short && !strings.HasSuffix("/"+path, "/"+name)
	})
	switch len(matches) {
	case 1:
		return matches[0], nil
	case 0:
		return "", fmt.Errorf("there is no step %q here%s", name, diag.Choices(name, paths))
	}
	return "", errors.New("that could be any of several steps; name one of " + diag.Names(matches))
}
