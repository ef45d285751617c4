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

// hasRecorded reports whether any of the steps in Undoes came as far as to record a revision.
func hasRecorded(ctx context.Context, env *step.Env) (bool, error) {
	revisions, err := env.RunRevisions(ctx, env.Run)
	return slices.ContainsFunc(revisions, func(r ledger.Revision) bool { return slices.Contains(env.Undoes, r.Step) }), err
}

// planRollback returns, for each release that the run changed, a restorer for each phase. It changes
// nothing, so a refusal of any of them leaves all as they are.
func planRollback(ctx context.Context, env *step.Env, done *report) ([][]*restorer, error) {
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
	releases := make([][]*restorer, len(keys))
	for i, key := range keys {
		h, err := lockHistory(ctx, env, key)
		if err != nil {
			return nil, err
		}
		for _, phase := range duePhases(h.standing().ofRun(env.Run), env.Undoes) {
			r := &restorer{Target: infra.Target{Client: t.Client, Release: key.Name}, env: env, done: done}
			if err := r.load(ctx, h, phase); err != nil {
				return nil, err
			}
			releases[i] = append(releases[i], r)
		}
	}
	return releases, nil
}

// duePhases goes back as far as the earliest phase in which one of some steps had a part.
func duePhases(own history, steps []string) []history {
	all := phases(own)
	for i, phase := range slices.Backward(all) {
		if slices.ContainsFunc(phase, func(r revision) bool { return slices.Contains(steps, r.Step) }) {
			return all[:i+1]
		}
	}
	return nil
}

func (r *restorer) load(ctx context.Context, h, phase history) (err error) {
	others := h.where(func(other revision) bool {
		return other.Run != r.env.Run || slices.ContainsFunc(phase, func(own revision) bool { return own.ID == other.ID })
	})
	if r.plan, err = ledger.PlanRollback(others.plain(), r.env.Run); err != nil || len(r.plan.Effects) == 0 {
		return err
	}
	for _, own := range phase {
		if own.Server != r.Client.Server {
			return fmt.Errorf("release %s went to the cluster at %s, but the kubeconfig now leads to %s; nothing was put back", r.Release, own.Server, r.Client.Server)
		}
	}
	records, err := phase.load(ctx, r.env)
	if err != nil {
		return err
	}
	var good *record
	earlier := h.standing().where(func(other revision) bool { return other.Run != r.env.Run && other.isGoodRelease() })
	if latest, found := earlier.last(); found && isFirstDeployment(h, phase) {
		if good, err = latest.load(ctx, r.env); err != nil {
			return err
		}
		r.goodRun = latest.Run
	}
	r.undos = planUndo(records, good)
	return nil
}

// isFirstDeployment reports whether a phase is where its run left the last good release. Any other goes back to what it found.
func isFirstDeployment(h, phase history) bool {
	own := h.standing().ofRun(phase[0].Run).deployments()
	return len(own) > 0 && own[0].ID == phase[0].ID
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
