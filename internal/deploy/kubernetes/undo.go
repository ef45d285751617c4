package kubernetes

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// phases cuts what a run did into the parts that are undone one after another, newest first:
// a canary and the release that follows it go back as one, but an idle colour must serve again
// before a swap is undone.
func phases(own history) []history {
	var all []history
	for i, r := range own {
		if i > 0 && (r.Operation == own[i-1].Operation || r.Operation.isWhole() && own[i-1].Operation == opCanary) {
			all[0] = append(all[0], r)
		} else {
			all = slices.Insert(all, 0, history{r})
		}
	}
	return all
}

// undo is what a phase did to one object, however many attempts it took.
type undo struct {
	// entry has the object as the phase first found it, and as it last left it.
	entry
	// uid is that of the object the phase changed. It is empty if the run did not live to learn it.
	uid types.UID
	// pruned says that the phase ended by deleting the object.
	pruned bool
	// inherited says that not the phase but an unfinished release before it changed the object.
	inherited bool
	// good is the object's form in the last good release, if that has it.
	good *manifest.Object
}

// planUndo folds a phase's records, oldest first, into one undo for each object that it changed.
func planUndo(records []*record) []*undo {
	var undos []*undo
	byAddress := map[string]*undo{}
	undoOf := func(e *entry) *undo {
		if byAddress[e.address()] == nil {
			byAddress[e.address()] = &undo{entry: *e}
			undos = append(undos, byAddress[e.address()])
		}
		return byAddress[e.address()]
	}
	for _, r := range records {
		for _, e := range r.changed() {
			undoOf(e).add(e)
		}
		for _, e := range r.deleted() {
			u := undoOf(e)
			u.pruned, u.uid = true, e.uid()
		}
	}
	return undos
}

// leadToGood makes undos go on from what the phase found to the last good release. What other releases
// have done to that since, and left standing, is undone too, or the result would be a mix that never ran.
func leadToGood(undos []*undo, good *record, since []*record) []*undo {
	var disturbed []string
	for _, r := range since {
		for _, e := range slices.Concat(r.changed(), r.deleted()) {
			disturbed = append(disturbed, e.address())
		}
	}
	for _, e := range good.Entries {
		// A Job cannot take another form, and would run again if it were made anew.
		if !e.isStable() || manifest.KindOf(e.Object) == manifest.Job {
			continue
		}
		switch i := slices.IndexFunc(undos, func(u *undo) bool { return u.address() == e.address() }); {
		case i >= 0 && undos[i].isStable():
			undos[i].good = e.Object
		case i < 0 && slices.Contains(disturbed, e.address()):
			undos = append(undos, &undo{entry: entry{Object: e.Object, Role: e.Role}, inherited: true, good: e.Object})
		}
	}
	return undos
}

func (u *undo) add(e *entry) {
	// If the object was deleted or replaced between two attempts, the earlier one no longer counts.
	if e.Before == nil || !isSame(e.Before, u.uid) {
		*u = undo{entry: *e}
	}
	u.Object, u.After, u.uid = e.Object, e.After, e.uid()
}

// deletes reports whether the object is new with this run. One that the last good release has is
// not, even if the run had to create it again.
func (u *undo) deletes() bool { return u.Before == nil && u.good == nil }
