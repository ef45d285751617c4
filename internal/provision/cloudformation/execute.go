package cloudformation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/provision/cloudformation/stack"
	"github.com/berth-cd/berth/internal/step"
)

// execute records a revision, carries out its change set, and records what came of that.
func (c *creation) execute(ctx context.Context, revision ledger.Revision) (step.Outcome, error) {
	r, err := recordOf(ctx, c.env, revision)
	if err == nil {
		err = errors.Join(c.env.SaveEntry(ctx, ledger.Entry{Key: c.key, Protect: revision.Guard.Protect}), c.env.SaveRevision(ctx, revision))
	}
	if err != nil {
		return step.Outcome{}, err
	}
	var result stack.Result
	var notBegun bool
	if revision.Idle {
		result.Stack, err = c.Describe(ctx, r.StackID)
	} else {
		var set stack.ChangeSet
		if set, err = c.ChangeSet(ctx, r.ChangeSet); err != nil {
			// It may have been executed all the same, if the call had come this far before.
			notBegun = !c.pickedUp
		} else {
			result, err = c.Execute(ctx, set, c.token("execute"))
			_, notBegun = errors.AsType[stack.NotBegun](err)
		}
	}
	failure, failed := errors.AsType[*stack.Failure](err)
	switch {
	case notBegun:
		revision.Status, err = ledger.Undone, errors.Join(err, c.abandon(ctx, r))
	case failed && failure.Status == stack.Reverted:
		// CloudFormation has put it back itself.
		revision.Status = ledger.Undone
	case failed || err == nil:
		revision.Succeeded, revision.Changes = !failed, made(revision.Changes, result, failed)
	}
	summary := summaryOf(c.Name, revision.Changes)
	if failed && !r.Created && slices.Contains(c.spec.Configuration.SkipOnStackStatuses, string(failure.Status)) {
		c.Logf("warning: %v, which skipOnStackStatuses lets pass", err)
		summary, err = fmt.Sprintf("the update of the stack %s failed, and it is %s", c.Name, failure.Status), nil
	}
	if len(result.Orphans) > 0 {
		left := "CloudFormation could not delete, and no longer manages, " + strings.Join(result.Orphans, ", ")
		if summary += "; " + left; err != nil {
			err = fmt.Errorf("%w; %s", err, left)
		}
	}
	if err := errors.Join(err, c.env.SaveRevision(ctx, revision)); err != nil {
		return step.Outcome{}, err
	}
	return step.Outcome{Summary: summary, Outputs: outputsOf(result.Stack)}, nil
}

// made corrects a change set's changes by the events of its execution, so that no data counts as lost which is not.
func made(intended []ledger.Change, result stack.Result, failed bool) []ledger.Change {
	changes := slices.Clone(intended)
	for i, c := range changes {
		switch {
		case i == 0:
		case result.Status == stack.Stillborn:
			changes[i].Unmade = true
		case result.Disposed[c.Address]:
		case c.Action == ledger.Replace:
			changes[i].Action = ledger.Update
		case failed && (c.Action == ledger.Delete || c.Action == ledger.Forget):
			changes[i].Unmade = true
		}
	}
	return changes
}

func outputsOf(live stack.Stack) map[string]any {
	outputs := map[string]any{}
	for name, value := range live.Outputs {
		outputs[name] = value
	}
	return outputs
}
