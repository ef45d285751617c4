package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"time"
)

// collectorSetting has the token of the gc that is at work, or that was killed.
const collectorSetting = "gc"

// Selection is what gc removes of runs, all of which have ended.
type Selection struct {
	// Prune keep only their summaries and their revisions. Trim lose their logs and spent plans.
	Prune, Trim []Run
}

// Chooser selects among the runs that are not pruned, given a view of the data at one moment.
type Chooser func(view *Store, runs []Run) (Selection, error)

// Collected is what gc removed, or would.
type Collected struct {
	Pruned, Trimmed []string
	Plans, Blobs    int
	// Bytes is the stored size of the logs, plans and blobs.
	Bytes int64
}

// collector is one gc. Each of its transactions leaves the data whole, so it may be killed at any point.
type collector struct {
	*Store
	removed Collected
	dryRun  bool
	token   string
	// gone has the runs, and the ids that are no run's, whose rows are removed; spent has removed plans.
	gone  map[string]bool
	spent map[planID]bool
	marks marks
	// absorbed are the holds that have been marked.
	absorbed map[string]bool
}

var errTakenOver = errors.New("another `berth gc` has started, and goes on from here")

// Collect removes what choose selects, and then the blobs that nothing needs. Other processes may
// go on meanwhile. A dry run writes nothing.
func (s *Store) Collect(ctx context.Context, dryRun bool, choose Chooser) (Collected, error) {
	c := newCollector(s, dryRun)
	for _, phase := range c.phases(choose) {
		if err := phase(ctx); err != nil {
			return c.removed, err
		}
	}
	return c.removed, nil
}

func newCollector(s *Store, dryRun bool) *collector {
	return &collector{Store: s, dryRun: dryRun, token: rand.Text(), gone: map[string]bool{}, spent: map[planID]bool{}, absorbed: map[string]bool{}}
}

func (c *collector) phases(choose Chooser) []func(context.Context) error {
	prune := func(ctx context.Context) error { return c.pruneRuns(ctx, choose) }
	return []func(context.Context) error{c.begin, prune, c.clearRows, c.mark, c.dropCaches, c.sweep, c.end}
}

// begin takes over from any other gc. It drops expired holds before any row is read, since by then
// the rows that took over from them are there.
func (c *collector) begin(ctx context.Context) error {
	if c.dryRun {
		return nil
	}
	return c.transact(ctx, collecting, func(tx *Store) error {
		err := tx.exec(ctx, `INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, collectorSetting, c.token)
		if err != nil {
			return err
		}
		return tx.exec(ctx, `DELETE FROM holds WHERE `+expiredHold, millis(time.Now()))
	})
}

func (c *collector) end(ctx context.Context) error {
	return c.remove(ctx, c.Store, `DELETE FROM settings WHERE name = $1 AND value = $2`, collectorSetting, c.token)
}

// alone runs work in a transaction during which nobody takes a hold or reopens a run.
func (c *collector) alone(ctx context.Context, work func(tx *Store) error) error {
	if c.dryRun {
		return c.view(ctx, func(view *Store, _ *sql.Tx) error { return work(view) })
	}
	started := time.Now()
	err := c.transact(ctx, collecting, func(tx *Store) error {
		token, _, err := one(ctx, tx, column[string], `SELECT value FROM settings WHERE name = $1`, collectorSetting)
		if err != nil {
			return err
		}
		if token != c.token {
			return errTakenOver
		}
		return work(tx)
	})
	c.giveWay(started)
	return err
}

// remove is exec, but for a dry run.
func (c *collector) remove(ctx context.Context, tx *Store, query string, args ...any) error {
	if c.dryRun {
		return nil
	}
	return tx.exec(ctx, query, args...)
}

// giveWay leaves SQLite's write lock free for as long as it was just held. Those who wait for it
// only poll, and would never get it between one transaction and the next.
func (s *Store) giveWay(since time.Time) {
	if s.URL == "" {
		time.Sleep(min(time.Since(since), 200*time.Millisecond))
	}
}
