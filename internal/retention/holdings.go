package retention

import (
	"context"
	"slices"

	"github.com/berth-cd/berth/internal/ledger"
)

// KeepHoldings, in the second round, keeps the runs in which live environments are torn down: now, and
// once the undoable runs are undone. Under a key that services share, these need not be the newest.
func (n Needs) KeepHoldings(ctx context.Context, book ledger.Book) error {
	environments, err := ledger.Environments(ctx, book)
	for _, now := range environments {
		undone := now
		undone.Standing = slices.DeleteFunc(slices.Clone(now.Standing), func(r ledger.Revision) bool { return n.undoable[r.Run] })
		for _, environment := range []ledger.Environment{now, undone} {
			// With no key taken for a provisioner's, none is left out.
			holdings, err := environment.Holdings(ctx, book, func(ledger.Key) bool { return false })
			if err != nil {
				return err
			}
			for _, held := range holdings {
				n.Keep(held.Run, Sources)
			}
		}
	}
	return err
}
