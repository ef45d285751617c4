package helm

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/berth-cd/berth/internal/step"
)

type rollbackSpec struct{ releaseKeys }

// question is the memo of a step that waits for a person.
type question struct {
	// Summary is what the step has done already.
	Summary string       `json:"summary,omitempty"`
	Held    []heldObject `json:"held"`
}

// heldObject holds data, and so is deleted only with a person's consent.
type heldObject struct {
	UID  string `json:"uid"`
	Name string `json:"name"`
}

func names(held []heldObject) string {
	var all []string
	for _, object := range held {
		all = append(all, object.Name)
	}
	return strings.Join(all, ", ")
}

// rollBack first does all that needs nobody's consent, so that the application does not stay broken
// while a question waits. The call that brings the answer deletes what was held back.
func rollBack(ctx context.Context, env *step.Env, spec rollbackSpec) (step.Outcome, error) {
	asked, err := answered(env)
	if err != nil {
		return step.Outcome{Summary: asked.Summary}, err
	}
	keys, err := env.Undoable(ctx)
	if err != nil || len(keys) == 0 {
		return step.Outcome{Summary: step.NothingToUndo}, err
	}
	r, err := open(ctx, env, keys[0].Name, spec.common)
	if err != nil {
		return step.Outcome{}, err
	}
	for _, key := range keys {
		if err := r.checkKey(key); err != nil {
			return step.Outcome{}, err
		}
	}
	u := &undoer{release: r, keys: spec.releaseKeys, approved: asked.Held}
	if err := u.undo(ctx); err != nil {
		if len(u.held) > 0 {
			err = fmt.Errorf("%w\nLeft in place: %s", err, names(u.held))
		}
		return step.Outcome{Summary: u.summary}, err
	}
	if len(u.held) > 0 {
		return question{u.summary, u.held}.ask()
	}
	env.Logf("%s", u.summary)
	return step.Outcome{Summary: u.summary}, nil
}

// answered returns the question that a person has approved, if the step has asked one.
func answered(env *step.Env) (asked question, err error) {
	if env.Answer == nil {
		return asked, nil
	}
	if err := json.Unmarshal(env.Memo, &asked); err != nil {
		return asked, fmt.Errorf("reading what the step asked: %w", err)
	}
	if !env.Answer.Approved {
		return asked, step.Fail(step.ApprovalRejection, "%s rejected the deletion; still there: %s", env.Answer.By, names(asked.Held))
	}
	return asked, nil
}

func (q question) ask() (step.Outcome, error) {
	var details strings.Builder
	for _, object := range q.Held {
		fmt.Fprintln(&details, object.Name, "would be deleted, but it holds data")
	}
	message := fmt.Sprintf("Finish the rollback by deleting %s, which this run created? Any data there will be lost.", names(q.Held))
	outcome, err := step.Ask(&step.Question{Message: message, Details: details.String(), Untimed: true}, q)
	outcome.Summary = q.Summary
	return outcome, err
}
