package ledger

import (
	"fmt"
	"maps"
	"slices"
)

// Rollback is how to put back what one run did under one key. Its parts are carried out in the order
// Forget, Remove, MoveBack, Restore. Each plan that they need must pass Review first.
type Rollback struct {
	// Undo are the run's revisions, oldest first. With none there is nothing to do.
	Undo []Revision `json:"undo"`
	// Remove lists what the run created and no good revision covers, to be destroyed by way of the
	// run's own newest revision.
	Remove []string `json:"remove,omitempty"`
	// Forget lists what the run imported.
	Forget   []string `json:"forget,omitempty"`
	MoveBack []Move   `json:"moveBack,omitempty"`
	// Restore lists the good revisions to apply again, oldest first, so that the newest has the last word.
	Restore []Restore `json:"restore,omitempty"`
	// Stranded names what cannot be put back. Any such thing makes the rollback fail, after the rest is done.
	Stranded []Concern `json:"stranded,omitempty"`

	Guard Guard `json:"guard"`
	// Effects is the sum of what the run did.
	Effects map[string]Effect `json:"effects"`
}

// Move is a change of address.
type Move struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Restore applies a good revision again: to the given addresses, or with none, to all.
type Restore struct {
	Revision Revision `json:"revision"`
	Targets  []string `json:"targets,omitempty"`
}

// OvertakenError says that a later run builds on what a rollback would undo.
type OvertakenError struct {
	Key   Key
	Later string
	// Destroyed says that the later run did so by a destroy.
	Destroyed bool
}

func (e *OvertakenError) Error() string {
	if e.Destroyed {
		return fmt.Sprintf("run %s has since destroyed the same things under %s, and a destroy has no undo; deploy anew", e.Later, e.Key)
	}
	return fmt.Sprintf("run %s has since changed the same things under %s; undo that run first", e.Later, e.Key)
}

// PlanRollback works out the rollback of a run from a key's history.
func PlanRollback(history []Revision, run string) (Rollback, error) {
	rollback := Rollback{Undo: Standing(history, run)}
	if len(rollback.Undo) == 0 {
		return rollback, nil
	}
	start := slices.IndexFunc(history, func(r Revision) bool { return r.ID == rollback.Undo[0].ID })
	before := history[:start]
	whole, idle := true, true
	var own []Revision
	for _, r := range history[start:] {
		if r.Run == run && r.Status != Undone {
			own = append(own, r)
			rollback.Guard = rollback.Guard.With(r.Guard)
			whole, idle = whole && !r.Targeted, idle && r.Idle
		}
	}
	if idle {
		return rollback, nil
	}
	rollback.Effects = sumEffects(own, rollback.Guard)
	if later, found := overtaker(history[start:], run, rollback.Effects); found {
		return Rollback{}, &OvertakenError{later.Key, later.Run, later.Destroy}
	}

	targets := map[string][]string{}
	for _, address := range slices.Sorted(maps.Keys(rollback.Effects)) {
		if good, found := rollback.route(address, before, run); found {
			targets[good.ID] = append(targets[good.ID], address)
		}
	}
	newest, found := LastGood(before, run)
	if found && whole && !newest.Targeted && !tornDownSince(before, newest) {
		rollback.Restore = []Restore{{Revision: newest}}
	} else {
		for _, r := range before {
			if targets[r.ID] != nil {
				rollback.Restore = append(rollback.Restore, Restore{r, targets[r.ID]})
			}
		}
	}
	for _, restore := range rollback.Restore {
		rollback.Guard = rollback.Guard.With(Guard{Protect: restore.Revision.Guard.Protect})
	}
	return rollback, nil
}

// route decides what becomes of one address, and returns the good revision it goes back to, if any.
func (r *Rollback) route(address string, before []Revision, run string) (Revision, bool) {
	effect := r.Effects[address]
	strand := func(reason string) { r.Stranded = append(r.Stranded, Concern{address, reason}) }
	if effect.LostData {
		strand("held data and was destroyed by this run; the data cannot be brought back")
	}
	switch {
	case effect.Imported:
		r.Forget = append(r.Forget, effect.Address)
		if effect.Altered {
			strand("was imported and then changed, and no revision says how it was before")
		}
		return Revision{}, false
	case effect.Forgotten:
		strand("was dropped from the state by this run; import it again")
		return Revision{}, false
	case effect.Displaces:
		r.Remove = append(r.Remove, effect.Address)
		return Revision{}, false
	case effect.Address != address && !effect.Gone:
		r.MoveBack = append(r.MoveBack, Move{From: effect.Address, To: address})
	}
	good, found := goodFor(before, run, address)
	switch {
	case found:
	case effect.Created:
		r.Remove = append(r.Remove, effect.Address)
	case effect.Altered && !effect.LostData:
		strand("was there before this run changed it, and no good revision says how it was")
	}
	return good, found
}

// goodFor returns the newest good revision that covered an address, unless it was torn down since.
func goodFor(history []Revision, run, address string) (Revision, bool) {
	for i, r := range slices.Backward(history) {
		if r.Destroy && r.Succeeded && r.covers(address) {
			history = history[i+1:]
			break
		}
	}
	return lastGood(history, run, func(r Revision) bool { return r.covers(address) })
}

func tornDownSince(history []Revision, good Revision) bool {
	start := slices.IndexFunc(history, func(r Revision) bool { return r.ID == good.ID })
	return slices.ContainsFunc(history[start:], func(r Revision) bool { return r.Destroy && r.Succeeded })
}

// overtaker finds a standing revision of another run that changed what this run did, or vouched for it.
func overtaker(since []Revision, run string, effects map[string]Effect) (Revision, bool) {
	for _, r := range slices.Backward(since) {
		if r.Run == run || r.Status == Undone {
			continue
		}
		if r.Status == Good && !r.Targeted {
			return r, true
		}
		for _, effect := range effects {
			changed := slices.ContainsFunc(r.Changes, func(c Change) bool {
				return !c.Unmade && (c.Address == effect.Address || c.MovedFrom == effect.Address)
			})
			if changed || r.Status == Good && r.covers(effect.Address) {
				return r, true
			}
		}
	}
	return Revision{}, false
}

// Created lists all that the run created.
func (r Rollback) Created() []string {
	var created []string
	for _, effect := range r.Effects {
		if effect.Created {
			created = append(created, effect.Address)
		}
	}
	return slices.Sorted(slices.Values(created))
}

// Review returns the reasons to ask a person before one of the rollback's plans is applied.
func (r Rollback) Review(changes []Change) []Concern {
	effects := maps.Clone(r.Effects)
	for _, effect := range r.Effects {
		if _, taken := effects[effect.Address]; !taken || effect.Displaces {
			effects[effect.Address] = effect
		}
	}
	var concerns []Concern
	for _, c := range changes {
		effect, own := effects[c.Address]
		var reason string
		switch {
		case !own || effect.Imported || effect.Forgotten:
			reason = "this run did not change it"
		case c.Action == Delete && !effect.Created:
			reason = "this run did not create it"
		case !c.Destroys():
			continue
		case r.Guard.protects(c):
			reason = "it is protected"
		case c.PreventDestroy || effect.PreventDestroy:
			reason = "it is marked prevent_destroy"
		case c.HoldsData && !r.Guard.AllowDataLoss:
			reason = "it holds data"
		default:
			continue
		}
		concerns = append(concerns, Concern{c.Address, "would be " + pastTense(c.Action) + ", but " + reason})
	}
	return concerns
}
