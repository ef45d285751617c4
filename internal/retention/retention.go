// Package retention holds the rules on which runs gc keeps. They go by the ledger alone.
package retention

import (
	"slices"

	"github.com/berth-cd/berth/internal/ledger"
)

// Need is how much of a run must stay. Each includes those before it.
type Need int

const (
	// Nothing leaves the run's summary and its revisions.
	Nothing Need = iota
	// Sources is all but its logs and spent plans.
	Sources
	Everything
)

// Needs says what must stay of each run. It is filled in two rounds, since a run that one key keeps
// for a rollback needs its way back under all the others.
type Needs struct {
	of map[string]Need
	// undoable has the runs whose rollback must stay possible.
	undoable map[string]bool
}

// NewNeeds returns the needs of no runs.
func NewNeeds() Needs { return Needs{map[string]Need{}, map[string]bool{}} }

// Of returns what must stay of a run.
func (n Needs) Of(run string) Need { return n.of[run] }

// Keep keeps at least so much of a run.
func (n Needs) Keep(run string, need Need) { n.of[run] = max(n.of[run], need) }

// KeepUndoable is Keep for a run that must also keep its way back. It is for the first round.
func (n Needs) KeepUndoable(run string, need Need) {
	n.Keep(run, need)
	n.undoable[run] = true
}

// KeepNewest is the first round for one key: it keeps what is live, and the newest count runs that stand.
func (n Needs) KeepNewest(history []ledger.Revision, count int) {
	history = ofSteps(history)
	if good, found := ledger.LastGood(history, ""); found {
		n.Keep(good.Run, Everything)
	}
	if applied, found := ledger.LastApplied(history); found {
		n.Keep(applied.Run, Everything)
	}
	counted := map[string]bool{}
	for _, r := range slices.Backward(ledger.SinceTeardown(history)) {
		if len(counted) == count {
			break
		}
		n.KeepUndoable(r.Run, Sources)
		// A failed run that changed nothing must not push out a release.
		if r.Status == ledger.Good || !r.Idle {
			counted[r.Run] = true
		}
	}
}

// KeepWaysBack is the second round for one key: it keeps what the undoable runs, and the next run, would return to.
func (n Needs) KeepWaysBack(history []ledger.Revision) {
	history = ofSteps(history)
	standing := ledger.SinceTeardown(history)
	ways := wayBack(standing)
	seen := map[string]bool{}
	for i, r := range standing {
		if n.undoable[r.Run] && !seen[r.Run] {
			ways, seen[r.Run] = append(ways, wayBack(standing[:i])...), true
		}
	}
	for _, run := range ways {
		n.Keep(run, Sources)
	}
}

// WayBack returns the other runs on which a rollback of a run, or a retry, may draw under one key.
func WayBack(history []ledger.Revision, run string) []string {
	standing := ledger.SinceTeardown(ofSteps(history))
	if first := slices.IndexFunc(standing, func(r ledger.Revision) bool { return r.Run == run }); first >= 0 {
		return wayBack(standing[:first])
	}
	return nil
}

// wayBack returns the runs that would be live if the standing revisions were all there is: that of the
// last apply, and that of the newest good revision for each address. See ledger.PlanRollback.
func wayBack(standing []ledger.Revision) (runs []string) {
	covered := map[string]bool{}
	applied, good := false, false
	for _, r := range slices.Backward(standing) {
		if r.Destroy {
			continue
		}
		needed := !applied
		if applied = true; r.Status == ledger.Good {
			needed = needed || !good || !r.Targeted || slices.ContainsFunc(r.Covers, func(address string) bool { return !covered[address] })
			good = true
			for _, address := range r.Covers {
				covered[address] = true
			}
		}
		if needed {
			runs = append(runs, r.Run)
		}
		if r.Status == ledger.Good && !r.Targeted {
			break
		}
	}
	return runs
}

// ofSteps leaves out the revisions of no step, which only pin something for their own run.
func ofSteps(history []ledger.Revision) []ledger.Revision {
	return slices.DeleteFunc(slices.Clone(history), func(r ledger.Revision) bool { return r.Step == "" })
}
