package store

import (
	"context"
	"maps"
	"slices"
)

// clearRows removes the rows of pruned runs, those that a killed gc has left too, and what previews and chores have left.
func (c *collector) clearRows(ctx context.Context) error {
	for _, t := range tables {
		if !t.ofRun {
			continue
		}
		ids, err := all(ctx, c.Store, column[string], `SELECT run FROM (SELECT DISTINCT run FROM `+t.name+`) AS named
			WHERE run IN `+wholly+` OR NOT EXISTS (SELECT 1 FROM runs WHERE id = run)`)
		if err != nil {
			return err
		}
		for _, id := range ids {
			owned, err := c.Owned(ctx, id)
			if err != nil {
				return err
			}
			if !owned {
				c.gone[id] = true
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c.gone)) {
		if err := c.clearRun(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) clearRun(ctx context.Context, id string) error {
	plans, _, err := one(ctx, c.Store, column[int], `SELECT COUNT(*) FROM plans WHERE run = $1`, id)
	if err != nil {
		return err
	}
	size, err := c.sizeOf(ctx, `(SELECT body FROM events WHERE run = $1 UNION ALL SELECT body FROM plans WHERE run = $1
		UNION ALL SELECT body FROM nodes WHERE run = $1) AS bodies`, id)
	if err != nil {
		return err
	}
	c.removed.Plans, c.removed.Bytes = c.removed.Plans+plans, c.removed.Bytes+size
	return c.ofRun(ctx, id, func(tx *Store) error {
		for _, t := range tables {
			if !t.ofRun {
				continue
			}
			if err := c.remove(ctx, tx, `DELETE FROM `+t.name+` WHERE run = $1`, id); err != nil {
				return err
			}
		}
		return nil
	})
}
