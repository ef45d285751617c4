package ledger

import (
	"context"
	"fmt"
	"slices"
)

// Sharers returns the ids of the other live environments that need one of the environment's keys.
// Under a key that is no provisioner's, each service has objects of its own.
func (e Environment) Sharers(ctx context.Context, book Book, key Key, provisions bool) (ids []string, err error) {
	others, err := Environments(ctx, book)
	if err != nil {
		return nil, err
	}
	history, err := book.History(ctx, key)
	if err != nil {
		return nil, err
	}
	resources := Inventory(history)
	if provisions {
		twins, err := historyOfTwins(ctx, book, key)
		if err != nil {
			return nil, err
		}
		history = append(history, twins...)
	}
	for _, other := range others {
		if other.Key == e.Key || !provisions && other.Service != e.Service {
			continue
		}
		needs := other.Uses(history) || slices.ContainsFunc(resources, func(r Resource) bool { return r.Own && e.IsBeside(other.Deployment, r.Encloses) })
		if !needs && provisions {
			if needs, err = other.appliesAside(ctx, book, history); err != nil {
				return nil, err
			}
		}
		if needs {
			ids = append(ids, other.Key.Name)
		}
	}
	return ids, nil
}

// historyOfTwins joins the histories of the other keys that name the same state in a backend, whatever their identifiers.
func historyOfTwins(ctx context.Context, book Book, key Key) (joined []Revision, err error) {
	entries, err := book.Entries(ctx)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if twin := entry.Key; twin == key || entry.Held || twin.Address == "" || twin.Address != key.Address || twin.Workspace != key.Workspace {
			continue
		}
		history, err := book.History(ctx, entry.Key)
		if err != nil {
			return nil, err
		}
		joined = append(joined, history...)
	}
	return joined, nil
}

// appliesAside reports whether one of the environment's runs left one of the revisions in a stage that deploys nothing.
func (e Environment) appliesAside(ctx context.Context, book Book, history []Revision) (bool, error) {
	for _, r := range slices.Backward(history) {
		if r.Status == Undone || r.Destroy || !slices.ContainsFunc(e.Standing, func(own Revision) bool { return own.Run == r.Run }) {
			continue
		}
		revisions, err := book.RunRevisions(ctx, r.Run)
		if err != nil {
			return false, err
		}
		if !slices.ContainsFunc(revisions, func(note Revision) bool { return note.Key.Kind == EnvironmentKind && note.Stage == r.Stage }) {
			return true, nil
		}
	}
	return false, nil
}

// Tenanted says why a run cannot be undone, if it made what another run's environment is now in.
// The revisions are all of the run's.
func Tenanted(ctx context.Context, book Book, revisions []Revision) error {
	others, err := Environments(ctx, book)
	if err != nil {
		return err
	}
	for _, note := range revisions {
		if note.Key.Kind != EnvironmentKind || note.Status == Undone {
			continue
		}
		d, err := DeploymentOf(note)
		if err != nil {
			return err
		}
		for _, r := range revisions {
			if r.Status == Undone || !d.Includes(r.Step) {
				continue
			}
			for _, c := range r.Changes {
				at := slices.IndexFunc(others, func(other Environment) bool {
					return other.Live.Run != r.Run && other.Live.Created.After(r.Created) && d.IsBeside(other.Deployment, c.Encloses)
				})
				if at >= 0 && c.Action == Create && !c.Drifted && !c.Unmade {
					return fmt.Errorf("the environment %s has since been deployed into the %s that this run created (%s); destroy it, or undo its runs, first",
						others[at].Key.Name, c.Encloses, c.Address)
				}
			}
		}
	}
	return nil
}
