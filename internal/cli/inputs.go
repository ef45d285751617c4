package cli

import (
	"context"
	"fmt"
	"maps"
	"os/signal"
	"slices"
	"syscall"

	"github.com/berth-cd/berth/internal/app"
	"github.com/berth-cd/berth/internal/cli/prompt"
	"github.com/berth-cd/berth/internal/diag"
)

// asking tries a request, and asks a person at a terminal for the inputs that are missing.
// An answer, such as which service, may bring more inputs to light.
func (c *cli) asking(ctx context.Context, request app.Request, try func(context.Context, app.Request) (app.Start, error)) (app.Start, error) {
	for {
		start, err := try(ctx, request)
		person, present := prompt.New(c.In, c.text())
		if err != nil || !present || !lacksOnlyInputs(start) {
			return start, err
		}
		values, err := askForMissing(ctx, person, start)
		if err != nil {
			return start, exitError{exitAborted, fmt.Errorf("nothing ran: %w", err)}
		}
		maps.Copy(request.Inputs.Paths, values)
	}
}

// lacksOnlyInputs reports whether answers would let the run start: nobody should type them in vain.
func lacksOnlyInputs(start app.Start) bool {
	faults := start.Faults.Errors()
	return len(faults) > 0 && len(faults) <= len(start.Missing) &&
		!slices.ContainsFunc(faults, func(fault diag.Diagnostic) bool { return fault.Code != diag.Input })
}

// askForMissing returns a value for each missing input, by path.
func askForMissing(ctx context.Context, person prompt.Prompter, start app.Start) (map[string]string, error) {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	namesakes := map[string]int{}
	for _, input := range start.Missing {
		namesakes[input.Variable]++
	}
	values := map[string]string{}
	for _, input := range start.Missing {
		if _, asked := values[input.Path]; asked {
			continue
		}
		field := prompt.Field{Label: input.Path, Hint: patternHint(input.Pattern), Required: true, Choices: input.Allowed, Many: input.Many, Check: input.Check}
		if input.Variable != "" && namesakes[input.Variable] == 1 {
			field.Label = input.Variable
		}
		value, err := person.Ask(ctx, field)
		if err != nil {
			return nil, fmt.Errorf("%s was given no value", field.Label)
		}
		values[input.Path] = value
	}
	return values, nil
}

func patternHint(pattern string) string {
	if pattern == "" {
		return ""
	}
	return "must match " + pattern
}
