package engine

import (
	"context"
	"errors"
	"time"

	"github.com/berth-cd/berth/internal/flow"
	"github.com/berth-cd/berth/internal/step"
)

// ownStep runs one of the steps that flow adds to a pipeline.
func (h *host) ownStep(ctx context.Context) (step.Outcome, error) {
	r, control := h.resolution(), h.place.control()
	switch h.node.Type {
	case flow.ConditionType:
		h.skip = !r.Resolver.Holds(control.When.Condition).Holds
	case flow.LoopType:
		if loop := r.Unroll(control.Fan.Strategy); !r.Faults.HasErrors() {
			// An output may hold a secret without being one, and a label becomes a name.
			for i, c := range loop.Copies {
				loop.Copies[i].Label = h.hider.Mask(c.Label)
			}
			h.loop = &loop
		}
	case flow.InputType:
		return h.askForInputs(control.Asks)
	default:
		return h.resolveInfrastructure(ctx)
	}
	err := r.finish()
	if err != nil {
		h.loop = nil
	}
	return step.Outcome{}, err
}

func (h *host) askForInputs(asks []step.Input) (step.Outcome, error) {
	node := h.driver.node(h.path)
	switch {
	case node.Answer == nil || node.Record.Anew:
		return step.Ask(&step.Question{Message: h.node.Parent.Name + " needs its inputs.", Inputs: asks}, nil)
	case !node.Answer.Approved:
		return step.Outcome{}, node.Answer.Rejection()
	}
	outputs := map[string]any{}
	for name, value := range node.Answer.Inputs {
		outputs[name] = value
	}
	return step.Outcome{Summary: "given by " + node.Answer.By, Outputs: outputs}, nil
}

// resultOf is the result of what the engine did itself, before a step or in the place of one.
func (h *host) resultOf(outcome step.Outcome, err error) step.Result {
	if behind, waits := errors.AsType[step.Behind](err); waits {
		return step.Result{Outcome: step.Outcome{Wait: &step.Wait{Behind: behind.Stage}}}
	}
	failure := step.FailureOf(err)
	if cause := h.serviceFault.Load(); failure != nil && cause != nil {
		failure.Class = cause.Class
	}
	return step.Result{Outcome: outcome, Failure: failure}
}

// mayRetry evaluates the condition, if there is one, of the failure strategy for a failure, which may be nil.
func (h *host) mayRetry(failure *step.Failure) bool {
	if failure == nil {
		return true
	}
	class := failure.Class
	if deadline := h.driver.node(h.path).Record.Deadline; !deadline.IsZero() && time.Now().After(deadline) {
		class = step.Timeout
	}
	r := h.resolution()
	holds := r.Resolver.Holds(h.node.RetryCondition(string(class))).Holds
	if err := r.finish(); err != nil {
		h.logf("warning: not trying again, as the condition for that cannot be evaluated: %v", err)
		return false
	}
	return holds
}
