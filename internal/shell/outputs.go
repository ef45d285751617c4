package shell

import (
	"cmp"
	"context"
	"errors"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// OutputsKey is where Harness puts a script's outputs.
const OutputsKey = "outputVariables"

// Output publishes the shell variable Value, or if that is left out, Name.
type Output struct {
	At    diag.Pos `json:"-"`
	Name  string   `json:"name" required:"true" doc:"The name under output.outputVariables."`
	Type  string   `json:"type" enum:"String,Number,Secret" doc:"With Secret, the value is masked from then on."`
	Value string   `json:"value" doc:"The shell variable to publish, with no $; by default the one called name."`
}

func (o Output) variable() string { return cmp.Or(o.Value, o.Name) }

// Validate refuses a value that is not the name of a variable.
func (o *Output) Validate(_ *tree.Node, faults *diag.List) {
	if step.Known(o.variable()) && !IsVariableName(o.variable()) {
		faults.Errorf(o.At, diag.Invalid, "%q is not the name of a shell variable; as value, give the name of the variable to publish, with no $", o.variable())
	}
}

// Declare tells the checker that the step publishes these outputs and no others.
func Declare(c step.Checker, outputs []Output) {
	declared := map[string]any{}
	for _, output := range outputs {
		declared[output.Name] = expr.Unknown{}
	}
	c.Publishes(map[string]any{OutputsKey: declared})
}

// Captured names the shell variables that outputs publish.
func Captured(outputs []Output) (names []string) {
	for _, output := range outputs {
		names = append(names, output.variable())
	}
	return names
}

// HideSecrets masks the values of the outputs that are secret. It is also for those of a script that failed.
func HideSecrets(ctx context.Context, env *step.Env, outputs []Output, values map[string]string) (err error) {
	for _, output := range outputs {
		if output.Type == "Secret" {
			err = errors.Join(err, env.Hide(ctx, values[output.variable()]))
		}
	}
	return err
}

// Publish is Run for a script with outputs.
func (s Script) Publish(ctx context.Context, env *step.Env, name string, outputs []Output) (step.Outcome, error) {
	values, err := s.Run(ctx, env, name, Options{Capture: Captured(outputs)})
	if err := errors.Join(err, HideSecrets(ctx, env, outputs, values)); err != nil {
		return step.Outcome{}, err
	}
	return Outcome(env, outputs, values), nil
}

// Outcome has those of the outputs for which a value was captured.
func Outcome(env *step.Env, outputs []Output, values map[string]string) step.Outcome {
	published := map[string]any{}
	outcome := step.Outcome{Outputs: map[string]any{OutputsKey: published}}
	for _, output := range outputs {
		value, set := values[output.variable()]
		if !set {
			env.Logf("warning: the script did not set %s, so there is no output %q", output.variable(), output.Name)
			continue
		}
		published[output.Name] = value
		if output.Type == "Secret" {
			outcome.Sensitive = append(outcome.Sensitive, []string{OutputsKey, output.Name})
		}
	}
	return outcome
}
