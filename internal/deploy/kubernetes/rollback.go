package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/infra"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

type rollbackSpec struct {
	step.Common
	PruningEnabled tree.Unsupported `json:"pruningEnabled,omitzero"`
	CommandFlags   tree.Unsupported `json:"commandFlags,omitzero"`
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

// rollBack first does all that needs nobody's consent, so that the application does not stay broken
// while a question waits. The call that brings the answer deletes what was held back.
func rollBack(ctx context.Context, env *step.Env, _ rollbackSpec) (step.Outcome, error) {
	var done report
	if env.Answer != nil {
		if err := json.Unmarshal(env.Memo, &done); err != nil {
			return step.Outcome{}, fmt.Errorf("reading what the rollback asked: %w", err)
		}
		if !env.Answer.Approved {
			return done.outcome(), step.Fail(step.ApprovalRejection, "%s rejected the deletion, so %s still there", env.Answer.By, listAre(done.heldNames()))
		}
	}
	restorers, err := planRollback(ctx, env, &done)
	if err != nil {
		return step.Outcome{}, err
	}
	var errs []error
	for _, r := range restorers {
		if env.Answer == nil {
			errs = append(errs, r.restore(ctx))
		} else {
			errs = append(errs, r.deleteHeld(ctx))
		}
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
	for _, r := range restorers {
		if err := ledger.MarkUndone(ctx, env, r.plan.Undo); err != nil {
			return done.outcome(), err
		}
	}
	outcome := done.outcome()
	if outcome.Summary == "" {
		outcome.Summary = "nothing to put back: the release changed nothing in the cluster"
	}
	env.Logf("%s", outcome.Summary)
	return outcome, nil
}

// planRollback returns a restorer for each release that the run changed. It changes nothing, so a
// refusal of any of them leaves all as they are.
func planRollback(ctx context.Context, env *step.Env, done *report) ([]*restorer, error) {
	revisions, err := env.RunRevisions(ctx, env.Run)
	if err != nil {
		return nil, err
	}
	keys := ledger.Undoable(revisions, env.Undoes)
	if len(keys) == 0 {
		return nil, nil
	}
	t, err := infra.Connect(ctx, env)
	if err != nil {
		return nil, err
	}
	var restorers []*restorer
	for _, key := range keys {
		r := &restorer{Target: infra.Target{Client: t.Client, Release: key.Name}, env: env, done: done}
		if err := r.load(ctx, key); err != nil {
			return nil, err
		}
		restorers = append(restorers, r)
	}
	return restorers, nil
}

func (r *restorer) load(ctx context.Context, key ledger.Key) error {
	if err := r.env.Lock(ctx, key, step.ForStage); err != nil {
		return err
	}
	history, err := r.env.History(ctx, key)
	if err != nil {
		return err
	}
	if r.plan, err = ledger.PlanRollback(history, r.env.Run); err != nil || len(r.plan.Effects) == 0 {
		return err
	}
	var records []*record
	for _, revision := range r.plan.Undo {
		config, err := configOf(revision)
		if err != nil {
			return err
		}
		if config.Server != r.Client.Server {
			return fmt.Errorf("release %s went to the cluster at %s, but the kubeconfig now leads to %s; nothing was put back", key.Name, config.Server, r.Client.Server)
		}
		record, err := loadRecord(ctx, r.env, revision)
		if err != nil {
			return err
		}
		records = append(records, record)
	}
	var good *record
	if revision, found := ledger.LastGood(history, r.env.Run); found {
		if good, err = loadRecord(ctx, r.env, revision); err != nil {
			return err
		}
		r.goodRun = revision.Run
	}
	r.undos = planUndo(records, good)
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
