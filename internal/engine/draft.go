package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/berth-cd/berth/internal/ledger"
)

// draft is what a look has written to the ledger, which nobody else sees.
type draft struct {
	mu        sync.Mutex
	entries   []ledger.Entry
	revisions []ledger.Revision
	states    map[ledger.Key][]ledger.StateVersion
	plans     []ledger.Plan
}

// put adds an item to a list of the draft, or replaces the one that is the same.
func put[T any](d *draft, list *[]T, item T, same func(T) bool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if at := slices.IndexFunc(*list, same); at >= 0 {
		(*list)[at] = item
	} else {
		*list = append(*list, item)
	}
	return nil
}

// overlay lays those items of a list of the draft that fit over what is stored.
func overlay[T any, K comparable](d *draft, stored []T, list *[]T, fits func(T) bool, id func(T) K) []T {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, item := range *list {
		if at := slices.IndexFunc(stored, func(other T) bool { return id(other) == id(item) }); at >= 0 {
			stored[at] = item
		} else if fits(item) {
			stored = append(stored, item)
		}
	}
	return stored
}

func entryKey(e ledger.Entry) ledger.Key  { return e.Key }
func revisionID(r ledger.Revision) string { return r.ID }

func (h lookingHost) SaveEntry(_ context.Context, entry ledger.Entry) error {
	d := &h.look.draft
	return put(d, &d.entries, entry, func(e ledger.Entry) bool { return e.Key == entry.Key })
}

func (h lookingHost) Entry(ctx context.Context, key ledger.Key) (ledger.Entry, error) {
	stored, err := h.Host.Entry(ctx, key)
	d := &h.look.draft
	return overlay(d, []ledger.Entry{stored}, &d.entries, func(ledger.Entry) bool { return false }, entryKey)[0], err
}

func (h lookingHost) Entries(ctx context.Context) ([]ledger.Entry, error) {
	stored, err := h.Host.Entries(ctx)
	d := &h.look.draft
	return overlay(d, stored, &d.entries, func(ledger.Entry) bool { return true }, entryKey), err
}

func (h lookingHost) SaveRevision(_ context.Context, revision ledger.Revision) error {
	d := &h.look.draft
	return put(d, &d.revisions, revision, func(r ledger.Revision) bool { return r.ID == revision.ID })
}

func (h lookingHost) History(ctx context.Context, key ledger.Key) ([]ledger.Revision, error) {
	stored, err := h.Host.History(ctx, key)
	d := &h.look.draft
	return overlay(d, stored, &d.revisions, func(r ledger.Revision) bool { return r.Key == key }, revisionID), err
}

func (h lookingHost) RunRevisions(ctx context.Context, run string) ([]ledger.Revision, error) {
	stored, err := h.Host.RunRevisions(ctx, run)
	d := &h.look.draft
	return overlay(d, stored, &d.revisions, func(r ledger.Revision) bool { return r.Run == run }, revisionID), err
}

func (h lookingHost) SavePlan(_ context.Context, plan ledger.Plan) error {
	d := &h.look.draft
	return put(d, &d.plans, plan, func(p ledger.Plan) bool { return p.Step == plan.Step && p.Key.Unit == plan.Key.Unit })
}

func (h lookingHost) Plans(ctx context.Context, run string) ([]ledger.Plan, error) {
	stored, err := h.Host.Plans(ctx, run)
	d := &h.look.draft
	return overlay(d, stored, &d.plans, func(p ledger.Plan) bool { return p.Run == run }, func(p ledger.Plan) string { return p.Step + "\n" + p.Key.Unit }), err
}

func (h lookingHost) State(ctx context.Context, key ledger.Key, version int) (ledger.StateVersion, error) {
	d := &h.look.draft
	d.mu.Lock()
	drafted := d.states[key]
	d.mu.Unlock()
	for _, state := range slices.Backward(drafted) {
		if version == 0 || state.Version == version {
			return state, nil
		}
	}
	return h.Host.State(ctx, key, version)
}

func (h lookingHost) AddState(ctx context.Context, key ledger.Key, state ledger.StateVersion) (int, error) {
	newest, err := h.State(ctx, key, 0)
	if err != nil || newest.Blob == state.Blob {
		return newest.Version, err
	}
	d := &h.look.draft
	d.mu.Lock()
	defer d.mu.Unlock()
	if state.Version = newest.Version + 1; d.states == nil {
		d.states = map[ledger.Key][]ledger.StateVersion{}
	}
	d.states[key] = append(d.states[key], state)
	return state.Version, nil
}

func (h lookingHost) AddLateState(context.Context, ledger.Key, ledger.StateVersion) (int, error) {
	return 0, errors.New("a preview keeps no state")
}
