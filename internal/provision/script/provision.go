// Package script is the provisioner that runs a script, and its undo.
package script

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/shell"
	"github.com/berth-cd/berth/internal/step"
)

const (
	kind           = "script"
	rollbackType   = "ShellScriptProvisionRollback"
	outputVariable = "PROVISIONER_OUTPUT_PATH"
)

type spec struct {
	step.Common
	ProvisionerIdentifier string          `json:"provisionerIdentifier" doc:"Names the step's history, which otherwise goes by its place in the pipeline."`
	Source                shell.Source    `json:"source" required:"true" doc:"The script, which writes its outputs as a JSON object to $PROVISIONER_OUTPUT_PATH."`
	Destroy               *shell.Source   `json:"destroy" doc:"A script that removes what source made, and so gives the step an undo."`
	EnvironmentVariables  []step.Variable `json:"environmentVariables" doc:"Added to the environment of both scripts."`
}

// config is the record of a revision.
type config struct {
	Script shell.Script `json:"script"`
	Hidden []string     `json:"hidden,omitempty"`
	// Destroy is the script as written, since it may refer to outputs that do not exist yet.
	// DestroyName is "" if there is none.
	DestroyName string `json:"destroyName"`
	Destroy     string `json:"destroy"`
	// Loop has the values of the loops that the step was in.
	Loop string `json:"loop,omitempty"`
	// Outputs is what the script wrote, even if it then failed.
	Outputs map[string]any `json:"outputs,omitempty"`
}

// Steps returns the step types.
func Steps() []step.Definition {
	return []step.Definition{
		step.Type[spec]{
			Traits: step.Traits{
				Type: "ShellScriptProvision", Summary: "Provisions with a Bash script, which writes its outputs as JSON",
				Provisioner: true, Undo: rollbackType, UndoNeeds: "destroy", Deferred: "destroy",
			},
			Check: check,
			Run:   provision,
		}.Define(),
		step.Type[step.Common]{
			Traits: step.Traits{Type: rollbackType, Summary: "Runs a provisioning script as it was in the last good run, or else its destroy script"},
			Run:    rollBack,
		}.Define(),
	}
}

func check(c step.Checker, s spec) {
	s.Source.Check(c, true)
	shell.CheckEnvironment(c, s.EnvironmentVariables)
	if s.Destroy == nil {
		return
	}
	s.Destroy.Check(c, false)
	c.UsesKey(kind, s.ProvisionerIdentifier, "")
	if s.ProvisionerIdentifier == "" {
		c.NeedsOwnKey("")
	}
	// Without its history, every run would look like the first, whose undo destroys.
	c.HoldsState(s.Destroy.At)
	if !step.Known(s.Destroy.Spec.File) {
		c.Faults().Errorf(s.Destroy.At, diag.Invalid, "the path of the destroy script takes no expressions; write it out")
	}
}

func provision(ctx context.Context, env *step.Env, s spec) (step.Outcome, error) {
	script, err := shell.Prepare(ctx, env, s.Source, s.EnvironmentVariables)
	if err != nil {
		return step.Outcome{}, err
	}

	// A step with no destroy script keeps a history too, so that one added later spares what is there.
	origin := env.Place.Origin("")
	key := ledger.Key{Kind: kind, Org: env.Place.Org, Project: env.Place.Project, Name: cmp.Or(s.ProvisionerIdentifier, origin.Name())}
	entry, revision := ledger.Entry{Key: key}, env.NewRevision(key, "script")
	record := config{Script: script, Hidden: env.Hidden, Loop: env.Place.Loop}
	if s.Destroy != nil {
		if record.DestroyName, record.Destroy, err = s.Destroy.Written(ctx, env); err != nil {
			return step.Outcome{}, err
		}
		if s.ProvisionerIdentifier == "" {
			entry.Origin = &origin
		}
		revision.Changes = []ledger.Change{{Address: key.Name, Action: ledger.Update}}
	}
	save := func() error {
		if revision.Config, err = json.Marshal(record); err != nil {
			return err
		}
		return env.SaveRevision(ctx, revision)
	}
	err = step.Do(env, "intent", func() error {
		if err := env.Lock(ctx, key, step.ForStage); err != nil {
			return err
		}
		return errors.Join(env.SaveEntry(ctx, entry), save())
	})
	if err != nil {
		return step.Outcome{}, err
	}
	outputs, runErr := run(ctx, env, "script", script, nil)
	record.Outputs, revision.Succeeded = outputs, runErr == nil
	if err := errors.Join(runErr, save()); err != nil {
		return step.Outcome{}, err
	}
	return step.Outcome{Outputs: outputs}, nil
}

// run runs a script whose output file starts with given, or else empty. It returns what the file
// then holds, if that is a JSON object, even along with an error.
func run(ctx context.Context, env *step.Env, name string, script shell.Script, given []byte) (map[string]any, error) {
	file := shell.ResultFile{Variable: outputVariable, Path: env.Record(name + ".json"), Shape: "JSON object", Example: `{"namespace": "shop"}`}
	if err := step.Do(env, name+".output", func() error { return os.WriteFile(file.Path, given, 0o600) }); err != nil {
		return nil, err
	}
	_, runErr := script.Run(ctx, env, name, shell.Options{Env: []string{file.Setting()}})
	if given != nil {
		return nil, runErr
	}
	var outputs map[string]any
	if _, err := file.Read(&outputs); err != nil {
		return nil, cmp.Or(runErr, err)
	}
	return outputs, runErr
}
