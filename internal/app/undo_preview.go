package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth-cd/berth/internal/flow"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/spec"
	"github.com/berth-cd/berth/internal/store"
)

// RollbackPreview is what undoing a run would do, as far as the ledger can tell. Its JSON is public.
type RollbackPreview struct {
	// Steps are the rollback steps, in order.
	Steps    []RollbackStep    `json:"steps"`
	Subjects []RollbackSubject `json:"subjects"`
}

// RollbackStep is a step that a rollback would run.
type RollbackStep struct {
	Path string `json:"path"`
	Type string `json:"type"`
}

// RollbackSubject is what would become of one state or release.
type RollbackSubject struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	ledger.Outlook
	// Stays, if set, says why the run's changes would not be undone at all.
	Stays string `json:"stays,omitempty"`
}

// PreviewRollback says what RollBack would do, or why it would refuse.
func (a *App) PreviewRollback(ctx context.Context, id string) (RollbackPreview, error) {
	if err := a.refuseReopening(ctx, id); err != nil {
		return RollbackPreview{}, err
	}
	if err := refuseOvertaken(ctx, a.store, id); err != nil {
		return RollbackPreview{}, err
	}
	progress, err := a.Progress(ctx, id)
	if err != nil {
		return RollbackPreview{}, err
	}
	revisions, err := a.store.RunRevisions(ctx, id)
	if err != nil {
		return RollbackPreview{}, err
	}
	state := store.StateOf(progress.Nodes)
	steps := slices.DeleteFunc(undoSteps(progress.Root, func(path string) bool { return state[path].Began() }), func(n *flow.Node) bool {
		return state[n.Path].Status == flow.Succeeded
	})
	return a.previewRollback(ctx, progress.pipeline, steps, revisions, false)
}

// undoSteps lists the rollback steps of a pipeline for the parts of it that have begun.
func undoSteps(root *flow.Node, began func(path string) bool) (steps []*flow.Node) {
	var add func(n *flow.Node)
	add = func(n *flow.Node) {
		if n.Undoes != "" && !began(n.Undoes) {
			return
		}
		// A loop that has not been unrolled stands for its copies.
		if n.Kind == flow.Step || n.Kind == flow.Fan && len(n.Children) == 0 && len(n.Gates) > 0 {
			steps = append(steps, n)
		}
		for _, child := range n.Children {
			add(child)
		}
	}
	add(root.Rollback)
	return steps
}

// previewRollback goes by one run's revisions, which with foreseen are not in the ledger.
func (a *App) previewRollback(ctx context.Context, pipeline *spec.Pipeline, steps []*flow.Node, revisions []ledger.Revision, foreseen bool) (RollbackPreview, error) {
	preview := RollbackPreview{Steps: []RollbackStep{}, Subjects: []RollbackSubject{}}
	for _, node := range steps {
		preview.Steps = append(preview.Steps, RollbackStep{node.Path, node.Type})
	}
	covered := map[string]bool{}
	for _, stage := range spec.AllStages(pipeline.Stages) {
		for _, undo := range spec.Leaves(slices.Concat(stage.Provisioner.Rollback, stage.Execution.Rollback)) {
			for _, path := range undo.Undoes {
				covered[path] = true
			}
		}
	}
	seen := map[ledger.Key]bool{}
	for _, newest := range slices.Backward(revisions) {
		if seen[newest.Key] || newest.Status == ledger.Undone || len(newest.Changes) == 0 {
			continue
		}
		seen[newest.Key] = true
		history, err := a.store.History(ctx, newest.Key)
		if err != nil {
			return preview, err
		}
		own := slices.DeleteFunc(slices.Clone(revisions), func(r ledger.Revision) bool { return r.Key != newest.Key })
		if foreseen {
			history = append(history, own...)
		}
		subject := RollbackSubject{Name: newest.Key.String(), Kind: newest.Key.Kind, Outlook: ledger.Outlook{Changes: []ledger.Change{}}}
		switch {
		case newest.Destroy:
			subject.Stays = "a destroy has no undo"
		case !slices.ContainsFunc(own, func(r ledger.Revision) bool { return covered[r.Step] }):
			subject.Stays = fmt.Sprintf("no rollback step undoes %s", newest.Step)
		default:
			if subject.Outlook, err = ledger.Foresee(history, newest.Run, a.Catalog.Keepers[newest.Key.Kind].KeepsBefore); err != nil {
				return preview, err
			}
		}
		preview.Subjects = append(preview.Subjects, subject)
	}
	return preview, nil
}
