package cloudformation

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

// inherit finds the one stack that an identifier stands for. Of several, it takes that of this stage, or else of this run.
// It never takes another environment's, which may be all that is left once this one's is gone.
func inherit(ctx context.Context, env *step.Env, name string) (*ledger.Revision, error) {
	entries, err := env.Entries(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	var newest []ledger.Revision
	for _, entry := range entries {
		if key := entry.Key; key.Kind != kind || key.Org != env.Place.Org || key.Project != env.Place.Project {
			continue
		}
		history, err := env.History(ctx, entry.Key)
		if err != nil {
			return nil, err
		}
		applied, stands := ledger.LastApplied(slices.DeleteFunc(history, func(revision ledger.Revision) bool {
			var r record
			if revision.Destroy || json.Unmarshal(revision.Config, &r) != nil {
				return !revision.Destroy
			}
			names = append(names, r.Identifier)
			return r.Identifier != name
		}))
		if here := env.Place.Environment; stands && (here == "" || applied.Environment == "" || applied.Environment == here) {
			newest = append(newest, applied)
		}
	}
	if !slices.Contains(names, name) {
		return nil, fmt.Errorf("no CreateStack of this project has had the provisionerIdentifier %q%s", name, diag.Choices(name, slices.Compact(slices.Sorted(slices.Values(names)))))
	}
	for _, isOther := range []func(ledger.Revision) bool{
		func(r ledger.Revision) bool { return r.Run != env.Run },
		func(r ledger.Revision) bool { return r.Run != env.Run || r.Stage != env.Place.Stage },
	} {
		if own := slices.DeleteFunc(slices.Clone(newest), isOther); len(own) > 0 {
			newest = own
		}
	}
	switch len(newest) {
	case 0:
		return nil, nil
	case 1:
		return &newest[0], nil
	}
	var addresses []string
	for _, r := range newest {
		addresses = append(addresses, r.Key.Address)
	}
	return nil, fmt.Errorf("%q stands for several stacks, %s; name one with the type Inline", name, diag.Names(addresses))
}
