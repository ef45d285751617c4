package ledger

import (
	"fmt"
	"maps"
	"slices"
)

// Outlook is what a rollback would do under one key, as far as the ledger can tell.
type Outlook struct {
	// ReturnsTo is the run whose revision it would go back to, if there is one.
	ReturnsTo string   `json:"returnsTo,omitempty"`
	Changes   []Change `json:"changes"`
	// Asks are its reasons to wait for a person, and Stranded what it could not put back.
	Asks     []Concern `json:"asks,omitempty"`
	Stranded []Concern `json:"stranded,omitempty"`
}

// Foresee describes the rollback of a run. With keepsBefore, its steps know how things were even without a good revision.
func Foresee(history []Revision, run string, keepsBefore bool) (Outlook, error) {
	rollback, err := PlanRollback(history, run)
	outlook := Outlook{Changes: []Change{}}
	if err != nil || len(rollback.Undo) == 0 {
		return outlook, err
	}
	if len(rollback.Restore) > 0 {
		outlook.ReturnsTo = rollback.Restore[len(rollback.Restore)-1].Revision.Run
	}
	// A run that failed, and was not undone, may have deleted what this one then made again.
	restored := map[string]bool{}
	for _, restore := range rollback.Restore {
		upTo := slices.IndexFunc(history, func(r Revision) bool { return r.ID == restore.Revision.ID })
		for _, resource := range Inventory(history[:upTo+1]) {
			if restore.Targets == nil || slices.Contains(restore.Targets, resource.Address) {
				restored[resource.Address] = true
			}
		}
	}
	forward := map[string]Change{}
	for _, r := range rollback.Undo {
		for _, c := range r.Changes {
			forward[c.Address] = c
		}
	}
	for _, address := range slices.Sorted(maps.Keys(rollback.Effects)) {
		effect := rollback.Effects[address]
		// A script's one change is the whole key, and says nothing of what is in it.
		if address == rollback.Undo[0].Key.Name {
			continue
		}
		if effect.Created && restored[effect.Address] {
			effect.Created, effect.Altered, effect.Before = false, true, effect.Address
		}
		stranded := slices.DeleteFunc(slices.Clone(rollback.Stranded), func(c Concern) bool { return c.Address != address || keepsBefore && !effect.LostData })
		outlook.Stranded = append(outlook.Stranded, stranded...)
		if back, needed := effect.reverse(forward[effect.Address]); needed && (len(stranded) == 0 || outlook.ReturnsTo != "") {
			outlook.Changes = append(outlook.Changes, back)
		}
	}
	outlook.Asks = rollback.Review(slices.DeleteFunc(slices.Clone(outlook.Changes), func(c Change) bool { return !c.Destroys() }))
	return outlook, nil
}

// reverse is the change that undoes the effect, given the last that led to it.
func (e Effect) reverse(last Change) (back Change, needed bool) {
	back = Change{Address: e.Before, Action: Update, HoldsData: last.HoldsData, PreventDestroy: e.PreventDestroy}
	switch {
	case e.Imported:
		back.Action = Forget
	case e.Created:
		back.Address, back.Action = e.Address, Delete
	case e.Gone:
		back.Action = Create
	case last.Action == Replace:
		back.Action = Replace
	case !e.Altered && e.Address != e.Before:
		back.Action, back.MovedFrom = Keep, e.Address
	case !e.Altered:
		return back, false
	}
	return back, !e.Forgotten
}

// Superseded says why a run's deployment to an environment cannot be undone, if a later one has taken its place.
func Superseded(history []Revision, run string) error {
	start := slices.IndexFunc(history, func(r Revision) bool { return r.Run == run && r.Status != Undone && !r.Destroy })
	if start < 0 {
		return nil
	}
	for _, r := range slices.Backward(history[start:]) {
		switch {
		case r.Run == run || r.Status == Undone:
		case r.Destroy:
			return fmt.Errorf("run %s has since destroyed the environment %s, or begun to, and a destroy has no undo; deploy it anew", r.Run, r.Key.Name)
		case r.Status == Good:
			return fmt.Errorf("run %s has since deployed to %s; undo that run first", r.Run, r.Key.Name)
		}
	}
	return nil
}
