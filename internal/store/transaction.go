package store

import (
	"context"
	"database/sql"
)

// scope says which transactions must not overlap: those on one run's nodes, inbox and events,
// by the run's id, or those on what runs share.
type scope string

const (
	ledgerWide scope = "/ledger"
	// unordered is for writes that depend on nothing they read.
	unordered scope = ""
	// Any number of transactions may be usingBlobs, but none while one is collecting.
	usingBlobs scope = "/blobs"
	collecting scope = "/gc"
)

// Atomically runs work in a transaction, which survives a crash of Berth once it returns. No other
// changes the ledger, the locks or the list of runs meanwhile. The work may be run more than once.
func (s *Store) Atomically(ctx context.Context, work func(tx *Store) error) error {
	return s.transact(ctx, ledgerWide, work)
}

// WithinRun is Atomically for work on one run's nodes, inbox and events.
func (s *Store) WithinRun(ctx context.Context, run string, work func(tx *Store) error) error {
	return s.transact(ctx, scope(run), work)
}

// Durably is Atomically for what must also survive a loss of power. So does all that was written before.
func (s *Store) Durably(ctx context.Context, work func(tx *Store) error) error {
	if s.inTransaction {
		return work(s)
	}
	return s.database.persist(ctx, func() error {
		return s.database.durably(ctx, s.connections.SQL, func(begin begin) error { return s.attempt(ctx, begin, ledgerWide, work) })
	})
}

// Join is WithinRun for a transaction that someone else began, and will end.
func (s *Store) Join(ctx context.Context, tx Querier, run string) (*Store, error) {
	return s.enter(ctx, tx, scope(run))
}

func (s *Store) transact(ctx context.Context, scope scope, work func(*Store) error) error {
	if s.inTransaction {
		return work(s)
	}
	return s.database.persist(ctx, func() error { return s.attempt(ctx, s.connections.SQL.BeginTx, scope, work) })
}

func (s *Store) attempt(ctx context.Context, begin begin, scope scope, work func(*Store) error) error {
	tx, err := begin(ctx, nil)
	if err != nil {
		return err
	}
	within, err := s.enter(ctx, sqlQuerier{tx}, scope)
	if err == nil {
		err = work(within)
	}
	if err != nil {
		_ = tx.Rollback()
		return err
	}
	return tx.Commit()
}

func (s *Store) enter(ctx context.Context, tx Querier, scope scope) (*Store, error) {
	within := *s
	within.q, within.inTransaction = tx, true
	if err := s.database.serialize(ctx, tx, scope); err != nil {
		return nil, err
	}
	return &within, within.CheckLease(ctx)
}

type sqlQuerier struct {
	handle interface {
		ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
}

func (q sqlQuerier) Exec(ctx context.Context, query string, args ...any) error {
	_, err := q.handle.ExecContext(ctx, query, args...)
	return err
}

func (q sqlQuerier) Query(ctx context.Context, query string, args ...any) (Rows, error) {
	return q.handle.QueryContext(ctx, query, args...) //nolint:rowserrcheck,sqlclosecheck // The caller does both.
}
