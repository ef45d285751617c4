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
	// good is the object's form in the last good release, if that has it.
	good *manifest.Object
}

// planUndo folds a phase's records, oldest first, into one undo for each object that it changed, in
// the order of applying. The good record may be nil.
func planUndo(records []*record, good *record) []*undo {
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
	if good != nil && survived(good, records) {
		for _, e := range good.Entries {
			if u := byAddress[e.address()]; u != nil && e.isStable() && u.isStable() {
				u.good = e.Object
			}
		}
	}
	slices.SortStableFunc(undos, func(a, b *undo) int { return manifest.CompareTiers(a.Object, b.Object) })
	return undos
}

// survived reports whether the run found any of a release's objects. If it found none, that release
// was torn down, as by deleting its namespace, and is not one to return to.
func survived(release *record, records []*record) bool {
	existed := map[string]bool{}
	for _, r := range slices.Backward(records) {
		for _, e := range slices.Concat(r.Entries, r.Obsolete) {
			if e.Begun {
				existed[e.address()] = e.Before != nil
			}
		}
	}
	return slices.ContainsFunc(release.Entries, func(e *entry) bool { return existed[e.address()] })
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
