package app

import (
	"context"

	"github.com/berth-cd/berth/internal/flow"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/store"
)

// RollBack undoes all the stages of a run that has ended, however it did.
func (a *App) RollBack(ctx context.Context, id string) error {
	return a.reopen(ctx, id, func(tx *store.Store, root *flow.Node, state flow.State) ([]flow.Change, error) {
		return flow.Undo(root, state), refuseOvertaken(ctx, tx, id)
	})
}

// refuseOvertaken fails if a later run builds on any of a run's changes.
func refuseOvertaken(ctx context.Context, book ledger.Book, id string) error {
	revisions, err := book.RunRevisions(ctx, id)
	if err != nil {
		return err
	}
	seen := map[ledger.Key]bool{}
	for _, revision := range revisions {
		if seen[revision.Key] {
			continue
		}
		seen[revision.Key] = true
		history, err := book.History(ctx, revision.Key)
		if err == nil && revision.Key.Kind == ledger.EnvironmentKind {
			err = ledger.Superseded(history, id)
		} else if err == nil {
			_, err = ledger.PlanRollback(history, id)
		}
		if err != nil {
			return err
		}
	}
	return ledger.Tenanted(ctx, book, revisions)
}
