package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"
)

// mark finds the blobs that are needed, by looking for digests in whatever stays.
func (c *collector) mark(ctx context.Context) error {
	err := c.view(ctx, func(view *Store, _ *sql.Tx) error {
		if err := c.marks.list(ctx, view); err != nil {
			return err
		}
		return c.markRoots(ctx, view)
	})
	if err != nil {
		return err
	}
	return c.absorbHolds(ctx, c.Store)
}

func (c *collector) markRoots(ctx context.Context, view *Store) error {
	runs, err := view.unprunedRuns(ctx)
	if err != nil {
		return err
	}
	for _, run := range runs {
		if !c.gone[run.ID] {
			c.marks.search([]byte(run.definition), deep)
		}
	}
	for _, t := range tables {
		if t.sealedAs == nil {
			continue
		}
		if err := c.markTable(ctx, view, t); err != nil {
			return fmt.Errorf("reading the table %s: %w", t.name, err)
		}
	}
	return c.markRevisions(ctx, view)
}

// markTable leaves out the rows that a dry run has not removed.
func (c *collector) markTable(ctx context.Context, view *Store, t table) error {
	identity := `'', '', ''`
	if t.name == "plans" {
		identity = `run, step, unit`
	} else if t.ofRun {
		identity = `run, '', ''`
	}
	return forEach(ctx, view, func(rows Rows) (err error) {
		var id planID
		var sealed, body []byte
		if err := rows.Scan(&sealed, &id.run, &id.step, &id.unit); err != nil || t.ofRun && (c.gone[id.run] || c.spent[id]) {
			return err
		}
		for _, purpose := range t.sealedAs {
			if body, err = c.key.Open(purpose, sealed); err == nil {
				c.marks.search(body, deep)
				break
			}
		}
		return err
	}, `SELECT body, `+identity+` FROM `+t.name)
}

// markRevisions keeps the snapshots of a key's newest revision whatever became of its run, as that
// says how to reach the key's backend. One of no step only pins something for its own run.
func (c *collector) markRevisions(ctx context.Context, view *Store) error {
	return forEach(ctx, view, func(rows Rows) error {
		var sealed []byte
		var run string
		var pruned, newest bool
		if err := rows.Scan(&sealed, &run, &pruned, &newest); err != nil {
			return err
		}
		var revision struct{ Step string }
		body, err := c.key.Open("revision", sealed)
		if err == nil && newest {
			err = json.Unmarshal(body, &revision)
		}
		if err != nil {
			return fmt.Errorf("reading a revision of run %s: %w", run, err)
		}
		if (pruned || c.gone[run]) && revision.Step == "" {
			c.marks.search(body, shallow)
		} else {
			c.marks.search(body, deep)
		}
		return nil
	}, `SELECT body, run, run IN `+wholly+`, seq = (SELECT MAX(seq) FROM revisions AS others WHERE others.key_id = revisions.key_id) FROM revisions`)
}

// absorbHolds marks what has come to be held since it was last called.
func (c *collector) absorbHolds(ctx context.Context, s *Store) error {
	query, args := `SELECT id FROM holds`, []any{}
	if c.dryRun {
		query, args = query+` WHERE NOT `+expiredHold, append(args, millis(time.Now()))
	}
	ids, err := all(ctx, s, column[string], query, args...)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if c.absorbed[id] {
			continue
		}
		digests, _, err := one(ctx, s, column[[]byte], `SELECT digests FROM holds WHERE id = $1`, id)
		if err != nil {
			return err
		}
		c.marks.search(digests, deep)
		c.marks.all, c.absorbed[id] = c.marks.all || string(digests) == allBlobs, true
	}
	return c.marks.follow(ctx, s)
}

// dropCaches comes before any blob goes. Whatever enters a cache later is held.
func (c *collector) dropCaches(ctx context.Context) error {
	return c.alone(ctx, func(tx *Store) error {
		if err := c.absorbHolds(ctx, tx); err != nil {
			return err
		}
		for _, cache := range []struct{ table, column, sealedAs string }{{"commits", "snapshot", ""}, {"folders", "body", "folder index"}} {
			var stale []string
			err := forEach(ctx, tx, func(rows Rows) (err error) {
				var name string
				var text []byte
				if err = rows.Scan(&name, &text); err == nil && cache.sealedAs != "" {
					text, err = c.key.Open(cache.sealedAs, text)
				}
				if c.marks.namesGarbage(text) {
					stale = append(stale, name)
				}
				return err
			}, `SELECT digest, `+cache.column+` FROM `+cache.table)
			if err != nil {
				return err
			}
			for _, name := range stale {
				if err := c.remove(ctx, tx, `DELETE FROM `+cache.table+` WHERE digest = $1`, name); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// sweepBlobs bounds how long one transaction of the sweep keeps others waiting.
const sweepBlobs = 500

func (c *collector) sweep(ctx context.Context) error {
	var chunk []int
	for i := range c.marks.digests {
		if c.marks.isGarbage(i) {
			chunk = append(chunk, i)
		}
		if len(chunk) == sweepBlobs || len(chunk) > 0 && i == len(c.marks.digests)-1 {
			if err := c.sweepChunk(ctx, chunk); err != nil {
				return err
			}
			chunk = nil
		}
	}
	return nil
}

func (c *collector) sweepChunk(ctx context.Context, chunk []int) error {
	var names []any
	var size int64
	err := c.alone(ctx, func(tx *Store) (err error) {
		if err := c.absorbHolds(ctx, tx); err != nil {
			return err
		}
		names, size = nil, 0
		for _, i := range chunk {
			if c.marks.isGarbage(i) {
				names = append(names, c.marks.name(i))
			}
		}
		if len(names) == 0 {
			return nil
		}
		these := ` FROM blobs WHERE digest IN ` + placeholders(len(names), len(names))
		if size, _, err = one(ctx, tx, column[int64], `SELECT COALESCE(SUM(length(content)), 0)`+these, names...); err != nil {
			return err
		}
		return c.remove(ctx, tx, `DELETE`+these, names...)
	})
	if err == nil {
		c.removed.Blobs, c.removed.Bytes = c.removed.Blobs+len(names), c.removed.Bytes+size
	}
	return err
}
