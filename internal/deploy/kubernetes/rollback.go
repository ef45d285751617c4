package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

type rollbackSpec struct {
	step.Common
	flagKeys
	PruningEnabled bool `json:"pruningEnabled,omitempty" doc:"Has no effect: a rollback always brings back what was pruned, and deletes what was new."`
}

// report is what a rollback has done so far. It is the memo that outlasts its question.
type report struct {
	// Restored has a clause for each group of objects that went back.
	Restored []string `json:"restored,omitempty"`
	Deleted  []string `json:"deleted,omitempty"`
	// Held are the objects whose deletion waits for a person.
	Held []heldObject `json:"held,omitempty"`
}

type heldObject struct {
	Address string `json:"address"`
	Name    string `json:"name"`
	Reason  string `json:"reason"`
}

func rollBack(ctx context.Context, env *step.Env, _ rollbackSpec) (step.Outcome, error) {
	return undoRun(ctx, env, report{})
}

// undoRun puts back what the steps in Undoes did, and all that the run built on that.
//
// It first does all that needs nobody's consent, so that the application does not stay broken
// while a question waits. The call that brings the answer deletes what was held back.
func undoRun(ctx context.Context, env *step.Env, done report) (step.Outcome, error) {
	if env.Answer != nil {
		if err := json.Unmarshal(env.Memo, &done); err != nil {
			return step.Outcome{}, fmt.Errorf("reading what the rollback asked: %w", err)
		}
		if !env.Answer.Approved {
			return done.outcome(), step.Fail(step.ApprovalRejection, "%s rejected the deletion, so %s still there", env.Answer.By, listAre(done.heldNames()))
		}
	}
	releases, err := planRollback(ctx, env, &done)
	if err != nil {
		return step.Outcome{}, err
	}
	var errs []error
	for _, phases := range releases {
		errs = append(errs, undoPhases(ctx, env, phases))
	}
	if err := errors.Join(errs...); err != nil {
		if env.Answer == nil && len(done.Held) > 0 {
			err = fmt.Errorf("%w\n%s left in place", err, listAre(done.heldNames()))
		}
		return done.outcome(), err
	}
	if env.Answer == nil && len(done.Held) > 0 {
		return done.ask()
	}
	outcome := done.outcome()
	if outcome.Summary == "" {
		outcome.Summary = "nothing to put back: the release changed nothing in the cluster"
	}
	env.Logf("%s", outcome.Summary)
	return outcome, nil
}

// undoPhases stops at the first that fails, because what came before it may be all that still serves.
func undoPhases(ctx context.Context, env *step.Env, phases []*restorer) error {
	for _, r := range phases {
		work := r.restore
		if env.Answer != nil {
			work = r.deleteHeld
		}
		if err := work(ctx); err != nil {
			return err
		}
		if env.Answer == nil && len(r.done.Held) > 0 {
			continue
		}
		if err := ledger.MarkUndone(ctx, env, r.plan.Undo); err != nil {
			return err
		}
	}
	return nil
}

func (r *report) outcome() step.Outcome {
	clauses := slices.Clone(r.Restored)
	if len(r.Deleted) > 0 {
		clauses = append(clauses, "deleted "+list(r.Deleted))
	}
	return step.Outcome{Summary: strings.Join(clauses, "; ")}
}

func (r *report) heldNames() []string {
	var names []string
	for _, held := range r.Held {
		names = append(names, held.Name)
	}
	return names
}

func (r *report) ask() (step.Outcome, error) {
	var details strings.Builder
	for _, held := range r.Held {
		fmt.Fprintln(&details, held.Name, held.Reason)
	}
	outcome, err := step.Ask(&step.Question{
		Message: fmt.Sprintf("Finish the rollback by deleting %s, which this run created? Any data there will be lost.", list(r.heldNames())),
		Details: details.String(),
		Untimed: true,
	}, r)
	outcome.Summary = r.outcome().Summary
	return outcome, err
}
