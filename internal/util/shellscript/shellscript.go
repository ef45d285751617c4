// Package shellscript is the ShellScript step.
package shellscript

import (
	"context"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/shell"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

type spec struct {
	step.Common
	Shell                 string           `json:"shell" enum:"Bash" unbuilt:"PowerShell" doc:"The shell that runs the script."`
	Source                shell.Source     `json:"source" required:"true" doc:"The script."`
	EnvironmentVariables  []step.Variable  `json:"environmentVariables" doc:"Added to the script's environment."`
	OutputVariables       []shell.Output   `json:"outputVariables" doc:"Shell variables to publish when the script ends."`
	OnDelegate            *bool            `json:"onDelegate" doc:"Must not be false, as the script cannot run on another host."`
	ExecutionTarget       tree.Ignored     `json:"executionTarget"`
	IncludeInfraSelectors tree.Ignored     `json:"includeInfraSelectors"`
	Metadata              tree.Ignored     `json:"metadata"`
	OutputAlias           tree.Unsupported `json:"outputAlias"`
}

// Validate refuses a script that is meant for another host.
func (s *spec) Validate(n *tree.Node, faults *diag.List) {
	remote := s.OnDelegate == nil && !n.Get("executionTarget", "host").IsEmpty() || s.OnDelegate != nil && !*s.OnDelegate
	if remote {
		faults.Errorf(n.Where("onDelegate"), diag.Unsupported, "Berth does not support scripts on another host; set onDelegate: true")
	}
}

// Step returns the ShellScript step type.
func Step() step.Definition {
	return step.Type[spec]{
		Traits: step.Traits{
			Type: "ShellScript", Summary: "Runs a Bash script, and publishes its variables",
			Timeout: step.DefaultTimeout, Lenient: true, Reaches: true,
		},
		Check: check,
		Run:   run,
	}.Define()
}

func check(c step.Checker, s spec) {
	s.Source.Check(c, true)
	shell.CheckEnvironment(c, s.EnvironmentVariables)
	shell.Declare(c, s.OutputVariables)
}

func run(ctx context.Context, env *step.Env, s spec) (step.Outcome, error) {
	script, err := shell.Prepare(ctx, env, s.Source, s.EnvironmentVariables)
	if err != nil {
		return step.Outcome{}, err
	}
	outcome, err := script.Publish(ctx, env, "script", s.OutputVariables)
	if err == nil && env.InRollback {
		// Only the script can say what it put back.
		outcome.Summary = shell.LastLine(env, "script")
	}
	return outcome, err
}
