package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/berth-cd/berth/internal/flow"
	"github.com/berth-cd/berth/internal/ledger"
)

// Pruning is what gc has done to a run. At is zero if it has done nothing.
type Pruning struct {
	// Whole says that more than the logs and spent plans are gone.
	Whole bool
	At    time.Time
}

// Pruning returns what gc has done to a run.
func (s *Store) Pruning(ctx context.Context, run string) (Pruning, error) {
	pruning, _, err := one(ctx, s, func(rows Rows) (p Pruning, err error) {
		var at int64
		err = rows.Scan(&p.Whole, &at)
		p.At = fromMillis(at)
		return p, err
	}, `SELECT whole, pruned_at FROM pruned WHERE run = $1`, run)
	return pruning, err
}

// DeferPruning keeps gc from pruning any run until this transaction ends. If that reopens a run, gc chooses anew.
func (s *Store) DeferPruning(ctx context.Context) error {
	return s.besideGC(ctx, func(*Store) error { return nil })
}

const (
	wholly     = `(SELECT run FROM pruned WHERE whole)`
	notePruned = `INSERT INTO pruned (run, whole, pruned_at) VALUES ($1, $2, $3)
		ON CONFLICT (run) DO UPDATE SET whole = pruned.whole OR excluded.whole, pruned_at = excluded.pruned_at`
)

func (s *Store) unprunedRuns(ctx context.Context) ([]Run, error) {
	return all(ctx, s, scanRun, `SELECT `+runColumns+` FROM runs WHERE NOT EXISTS (SELECT 1 FROM pruned WHERE run = runs.id AND whole) ORDER BY number`)
}

var errReopened = errors.New("runs were retried or rolled back each time that gc had chosen what to remove; try again")

func (c *collector) pruneRuns(ctx context.Context, choose Chooser) (err error) {
	const tries = 5
	for range tries {
		var runs []Run
		var chosen Selection
		err = c.view(ctx, func(view *Store, _ *sql.Tx) (err error) {
			if runs, err = view.unprunedRuns(ctx); err == nil {
				chosen, err = choose(view, runs)
			}
			return err
		})
		if err == nil {
			err = c.alone(ctx, func(tx *Store) error { return c.notePruned(ctx, tx, runs, chosen.Prune) })
		}
		if errors.Is(err, errReopened) {
			continue
		}
		if err != nil {
			return err
		}
		for _, run := range chosen.Prune {
			c.removed.Pruned, c.gone[run.ID] = append(c.removed.Pruned, run.ID), true
		}
		for _, run := range chosen.Trim {
			if err := c.trim(ctx, run); err != nil {
				return err
			}
		}
		return nil
	}
	return err
}

// notePruned is the point of no return for runs, unless one that had ended has been reopened: that may need them.
func (c *collector) notePruned(ctx context.Context, tx *Store, before, prune []Run) error {
	now, err := tx.unprunedRuns(ctx)
	if err != nil {
		return err
	}
	current := make(map[string]Run, len(now))
	for _, run := range now {
		current[run.ID] = run
	}
	for _, run := range before {
		if is, listed := current[run.ID]; listed && run.Status.Ended() && is != run {
			return errReopened
		}
	}
	for _, run := range prune {
		if err := c.remove(ctx, tx, notePruned, run.ID, true, millis(time.Now())); err != nil {
			return err
		}
	}
	return nil
}

type planID struct{ run, step, unit string }

// trim removes a run's logs and, unless it can be retried, its spent plans.
func (c *collector) trim(ctx context.Context, run Run) error {
	var size int64
	var spent []planID
	err := c.ofRun(ctx, run.ID, func(tx *Store) (err error) {
		size, spent = 0, nil
		if now, err := tx.Run(ctx, run.ID); err != nil || now != run {
			return err
		}
		if size, err = tx.sizeOf(ctx, `events WHERE run = $1 AND size > 0`, run.ID); err != nil {
			return err
		}
		err = forEach(ctx, tx, func(rows Rows) error {
			id, length := planID{run: run.ID}, int64(0)
			plan, err := unsealed(tx, "plan", func(*ledger.Plan) []any { return []any{&id.step, &id.unit, &length} })(rows)
			if plan.SpentBy != "" && run.Status == flow.Succeeded {
				spent, size = append(spent, id), size+length
			}
			return err
		}, `SELECT body, step, unit, length(body) FROM plans WHERE run = $1`, run.ID)
		if err != nil || size == 0 {
			return err
		}
		for _, id := range spent {
			if err := c.remove(ctx, tx, `DELETE FROM plans WHERE run = $1 AND step = $2 AND unit = $3`, id.run, id.step, id.unit); err != nil {
				return err
			}
		}
		if err := c.remove(ctx, tx, `DELETE FROM events WHERE run = $1 AND size > 0`, run.ID); err != nil {
			return err
		}
		return c.remove(ctx, tx, notePruned, run.ID, false, millis(time.Now()))
	})
	if err != nil || size == 0 {
		return err
	}
	for _, id := range spent {
		c.spent[id] = true
	}
	c.removed.Trimmed, c.removed.Plans, c.removed.Bytes = append(c.removed.Trimmed, run.ID), c.removed.Plans+len(spent), c.removed.Bytes+size
	return nil
}

// ofRun is WithinRun, which in a dry run takes no lock.
func (c *collector) ofRun(ctx context.Context, run string, work func(tx *Store) error) error {
	if c.dryRun {
		return work(c.Store)
	}
	defer c.giveWay(time.Now())
	return c.WithinRun(ctx, run, work)
}

func (s *Store) sizeOf(ctx context.Context, rows string, args ...any) (int64, error) {
	size, _, err := one(ctx, s, column[int64], `SELECT COALESCE(SUM(length(body)), 0) FROM `+rows, args...)
	return size, err
}
