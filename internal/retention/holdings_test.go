package retention

import (
	"context"
	"slices"
	"testing"

	"github.com/berth-cd/berth/internal/ledger"
)

// revisions is as much of a Book as environments are read from.
type revisions struct {
	ledger.Book
	all []ledger.Revision
}

func (b revisions) Entries(context.Context) ([]ledger.Entry, error) {
	return []ledger.Entry{{Key: b.all[0].Key}}, nil
}

func (b revisions) History(_ context.Context, key ledger.Key) ([]ledger.Revision, error) {
	return slices.DeleteFunc(slices.Clone(b.all), func(r ledger.Revision) bool { return r.Key != key }), nil
}

func (b revisions) RunRevisions(_ context.Context, run string) ([]ledger.Revision, error) {
	return slices.DeleteFunc(slices.Clone(b.all), func(r ledger.Revision) bool { return r.Run != run }), nil
}

func TestHoldingsAreKeptForBeforeAndAfterARollback(t *testing.T) {
	var book revisions
	for _, run := range [][2]string{{"a", "old"}, {"b", "old"}, {"c", "web"}, {"d", "other"}, {"e", "web"}} {
		deployment, release := good(run[0]), good(run[0])
		deployment.Key, deployment.Config = ledger.Key{Kind: ledger.EnvironmentKind}, []byte(`{"stage": "main", "provisioner": "main/provisioner"}`)
		release.Key, release.Step = ledger.Key{Name: run[1]}, "main/execution/roll"
		book.all = append(book.all, deployment, release)
	}
	needs := NewNeeds()
	needs.KeepUndoable("e", Everything)
	if err := needs.KeepHoldings(t.Context(), book); err != nil {
		t.Fatal(err)
	}
	for run, want := range map[string]Need{"a": Nothing, "b": Sources, "c": Sources, "d": Sources, "e": Everything} {
		if got := needs.Of(run); got != want {
			t.Errorf("the need of %s is %d, want %d", run, got, want)
		}
	}
}
