package cloudformation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/provision/cloudformation/stack"
	"github.com/berth-cd/berth/internal/step"
)

func rollBack(ctx context.Context, env *step.Env, spec rollbackSpec) (step.Outcome, error) {
	keys, err := env.Undoable(ctx)
	if err != nil {
		return step.Outcome{}, err
	}
	var summaries []string
	for _, key := range keys {
		if name := spec.Configuration.ProvisionerIdentifier; name != "" && name != key.Name {
			continue
		}
		summary, err := step.Once(env, key.ID(), func() (string, error) { return rollBackKey(ctx, env, key) })
		if summary != "" {
			summaries = append(summaries, summary)
		}
		if err != nil {
			return conclude(step.Outcome{Summary: strings.Join(summaries, "; ")}, err)
		}
	}
	return step.Outcome{Summary: cmp.Or(strings.Join(summaries, "; "), step.NothingToUndo)}, nil
}

// undoing is the rollback of one stack.
type undoing struct {
	*site
	ledger.Rollback
	history []ledger.Revision
	// first and last are the records of the run's first and last change.
	first, last record
	memo        consent
}

func rollBackKey(ctx context.Context, env *step.Env, key ledger.Key) (summary string, err error) {
	u := &undoing{}
	if err := env.Lock(ctx, key, step.ForStage); err != nil {
		return "", err
	}
	if u.history, err = env.History(ctx, key); err != nil {
		return "", err
	}
	if u.Rollback, err = ledger.PlanRollback(u.history, env.Run); err != nil {
		return "", err
	}
	if changed := slices.DeleteFunc(slices.Clone(u.Undo), func(r ledger.Revision) bool { return r.Idle }); len(changed) > 0 {
		if u.first, err = recordOf(ctx, env, changed[0]); err != nil {
			return "", err
		}
		if u.last, err = recordOf(ctx, env, changed[len(changed)-1]); err != nil {
			return "", err
		}
		if u.site, err = reopen(ctx, env, key, u.last); err != nil {
			return "", err
		}
		if summary, err = u.run(ctx); err != nil {
			return summary, err
		}
	}
	return summary, ledger.MarkUndone(ctx, env, u.Undo)
}

func (u *undoing) run(ctx context.Context) (summary string, err error) {
	if u.memo, err = u.answered(); err != nil {
		u.Discard(ctx, u.memo.ChangeSet)
		return "", fmt.Errorf("the rollback of the stack %s was %w", u.Name, err)
	}
	// That there is no good revision strands nothing, as the record says how the stack was.
	u.Stranded = slices.DeleteFunc(u.Stranded, func(c ledger.Concern) bool {
		return !u.Effects[c.Address].LostData && !u.Effects[c.Address].Forgotten
	})
	if u.first.Created {
		summary, err = "deleted the stack "+u.Name+", which this run created", u.remove(ctx)
	} else {
		summary, err = u.restore(ctx)
	}
	if err != nil {
		return "", err
	}
	for _, concern := range u.Stranded {
		err = errors.Join(err, errors.New(concern.String()))
	}
	if err != nil {
		return summary, fmt.Errorf("not all of the stack %s could be put back:\n%w", u.Name, err)
	}
	return summary, nil
}

func (u *undoing) remove(ctx context.Context) error {
	live, changes, err := u.deletion(ctx, u.last.StackID)
	if err != nil || live.Status == stack.Absent {
		return err
	}
	// What a creation that failed had meant to make is the run's own too.
	for _, revision := range u.Undo {
		for _, c := range revision.Changes {
			if c.Action == ledger.Create {
				u.Effects[c.Address] = ledger.Effect{Address: c.Address, Created: true}
			}
		}
	}
	if err := u.consentTo("The rollback", changes, u.Review(changes), u.memo); err != nil {
		return err
	}
	return u.Delete(ctx, live.ID, u.token("delete"))
}

func (u *undoing) restore(ctx context.Context) (string, error) {
	good, run, err := lastGood(ctx, u.env, u.history, u.first.StackID)
	summary := fmt.Sprintf("the stack %s is as run %s left it", u.Name, run)
	switch {
	case err != nil:
		return "", err
	case run != "":
	case u.first.Before != nil:
		good.Wanted, summary = *u.first.Before, "the stack "+u.Name+" is as it was before this run"
	default:
		return "", fmt.Errorf("the release that the stack %s had before this run has itself been undone; run a pipeline that has the template you want", u.Name)
	}
	live, err := u.settle(ctx, u.first.StackID, u.memo)
	if err != nil {
		return "", err
	}
	if !live.IsUsable() {
		return "", fmt.Errorf("the stack %s is %s, and so cannot be put back; mend that in CloudFormation, or run a pipeline that creates it anew", u.Name, live.Status)
	}
	for _, name := range good.Wanted.Unread {
		u.Stranded = append(u.Stranded, ledger.Concern{Address: "the NoEcho parameter " + name, Reason: "keeps the value that this run gave it, as CloudFormation does not tell the one before"})
	}
	if u.memo.ChangeSet != "" {
		_, err = u.executeSet(ctx, u.memo.ChangeSet)
		return summary, err
	}
	set, err := u.propose(ctx, good.Wanted, cmp.Or(u.last.Bucket, good.Bucket), false, slices.Collect(maps.Keys(live.Parameters)))
	if err != nil || set.Idle {
		u.Discard(ctx, set.ID)
		return summary, err
	}
	changes := changesOf(u.Name, set, false)
	diff := describe(changes, set.Changes)
	u.Logf("The change set that puts the stack %s back:\n%s", u.Name, diff)
	if concerns := u.Review(changes); len(concerns) > 0 && !set.Begun() {
		return "", &asking{step.Consent("The rollback of the stack "+u.Name, concerns, diff, ""), consent{Key: u.key, ChangeSet: set.ID}}
	}
	_, err = u.Execute(ctx, set, u.token("execute"))
	return summary, err
}
