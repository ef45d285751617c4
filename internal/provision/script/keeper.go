package script

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

// Keeper returns what can be done with this package's keys after their runs.
func Keeper() step.Keeper {
	return step.Keeper{Kind: kind, Provisions: true, Teardown: tearDown}
}

// tearDown runs the newest destroy script. It cannot see what a script made, so it goes by the history alone.
func tearDown(ctx context.Context, env *step.Env, key ledger.Key) (step.Outcome, error) {
	standing, err := step.Once(env, "standing", func() ([]ledger.Revision, error) {
		history, err := env.History(ctx, key)
		return slices.DeleteFunc(ledger.SinceTeardown(history), func(r ledger.Revision) bool { return r.Destroy }), err
	})
	if err != nil || len(standing) == 0 {
		return step.Outcome{Summary: key.String() + ": nothing is left to destroy"}, err
	}
	if first := standing[0]; first.Environment == "" {
		return step.Outcome{Summary: fmt.Sprintf("%s is left as it is, as run %s first provisioned it for no environment", key, first.Run)}, nil
	}
	var record config
	for _, revision := range standing {
		earlier := record
		if record, err = configOf(ctx, env, revision); err != nil {
			return step.Outcome{}, err
		}
		// A script that failed may have written no outputs.
		if record.Outputs == nil {
			record.Outputs, record.Hidden = earlier.Outputs, slices.Concat(earlier.Hidden, record.Hidden)
		}
	}
	applied := standing[len(standing)-1]
	if record.DestroyName == "" {
		return step.Outcome{Summary: fmt.Sprintf("%s is left as it is, as %s has no destroy script; remove what it made by hand", key, applied.Step)}, nil
	}
	if applied.Config, err = json.Marshal(record); err != nil {
		return step.Outcome{}, err
	}

	revision := env.NewRevision(key, "teardown")
	revision.Destroy, revision.Config = true, applied.Config
	if err := step.Do(env, "intent", func() error { return env.SaveRevision(ctx, revision) }); err != nil {
		return step.Outcome{}, err
	}
	if err := destroy(ctx, env, applied); err != nil {
		return step.Outcome{}, err
	}
	revision.Succeeded, revision.Changes = true, []ledger.Change{{Address: key.Name, Action: ledger.Delete}}
	return step.Outcome{Summary: key.String() + ": ran the destroy script of run " + applied.Run}, env.SaveRevision(ctx, revision)
}
