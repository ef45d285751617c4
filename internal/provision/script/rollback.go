package script

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/shell"
	"github.com/berth-cd/berth/internal/step"
)

func rollBack(ctx context.Context, env *step.Env, _ step.Common) (step.Outcome, error) {
	keys, err := env.Undoable(ctx)
	if err != nil {
		return step.Outcome{}, err
	}
	if len(keys) == 0 {
		return step.Outcome{Summary: step.NothingToUndo}, nil
	}
	var summaries []string
	for _, key := range keys {
		summary, err := step.Once(env, key.ID(), func() (string, error) { return rollBackKey(ctx, env, key) })
		if err != nil {
			return step.Outcome{Summary: strings.Join(summaries, "; ")}, err
		}
		summaries = append(summaries, summary)
	}
	return step.Outcome{Summary: strings.Join(summaries, "; ")}, nil
}

// rollBackKey cannot see what a script did, so it goes by the history alone: it destroys only
// if no earlier run can have made what is there.
func rollBackKey(ctx context.Context, env *step.Env, key ledger.Key) (string, error) {
	if err := env.Lock(ctx, key, step.ForStage); err != nil {
		return "", err
	}
	history, err := env.History(ctx, key)
	if err != nil {
		return "", err
	}
	plan, err := ledger.PlanRollback(history, env.Run)
	if err != nil || len(plan.Undo) == 0 {
		return step.NothingToUndo, err
	}

	var summary string
	others := slices.DeleteFunc(slices.Clone(history), func(r ledger.Revision) bool { return r.Run == env.Run })
	if good, found := ledger.LastGood(history, env.Run); found {
		summary, err = "ran the script again as run "+good.Run+" did", runAgain(ctx, env, good)
	} else if earlier, found := ledger.LastApplied(others); found {
		err = fmt.Errorf("run %s provisioned this too and never succeeded, so there is no good revision to return to, and destroying could remove what that run made; undo that run first, or mend the fault and run again", earlier.Run)
	} else {
		summary, err = "ran the destroy script, as no earlier run had provisioned this", destroy(ctx, env, plan.Undo[len(plan.Undo)-1])
	}
	if err != nil {
		return "", err
	}
	return summary, ledger.MarkUndone(ctx, env, plan.Undo)
}

func configOf(ctx context.Context, env *step.Env, revision ledger.Revision) (config, error) {
	var record config
	if err := step.Unmarshal(revision.Config, &record); err != nil {
		return record, fmt.Errorf("reading the revision of run %s: %w", revision.Run, err)
	}
	return record, env.Hide(ctx, record.Hidden...)
}

func runAgain(ctx context.Context, env *step.Env, good ledger.Revision) error {
	record, err := configOf(ctx, env, good)
	if err == nil {
		_, err = run(ctx, env, "again-"+good.Key.ID(), record.Script, nil)
	}
	return err
}

func destroy(ctx context.Context, env *step.Env, own ledger.Revision) error {
	record, err := configOf(ctx, env, own)
	if err != nil {
		return err
	}
	if record.DestroyName == "" {
		return fmt.Errorf("%s has no good revision to return to and no destroy script; remove what it made by hand", own.Step)
	}
	// A retry may have found other values for the loop, and with those the script would destroy something else.
	if now := env.Place.Loop; now != "" && record.Loop != "" && now != record.Loop {
		return fmt.Errorf("%s was provisioned for %s, and its loop now has %s in that place; remove what it made by hand", own.Step, record.Loop, now)
	}
	outputs := []byte("{}")
	if record.Outputs != nil {
		if outputs, err = json.Marshal(record.Outputs); err != nil {
			return err
		}
	}
	rendered, err := env.Render(ctx, record.DestroyName, record.Destroy, nil)
	if err != nil {
		return fmt.Errorf("the destroy script cannot run: %w", err)
	}
	_, err = run(ctx, env, "destroy-"+own.Key.ID(), shell.Script{Text: rendered.Text, Environment: record.Script.Environment}, outputs)
	return err
}
