package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth-cd/berth/internal/app"
	"github.com/berth-cd/berth/internal/cli/prompt"
	"github.com/berth-cd/berth/internal/cli/view"
	"github.com/berth-cd/berth/internal/scaffold"
)

func (c *cli) initCommand() *cobra.Command {
	var answers scaffold.Answers
	var outputs, values []string
	var example bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a pipeline for the infrastructure and the application in a folder",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if example && (answers.Infra+answers.App != "" || len(outputs)+len(values) > 0) {
				return errors.New("--example looks at nothing in the folder, and so takes no --infra, --app, --map or --set")
			}
			if answers.Outputs, err = pairs("--map", outputs); err == nil {
				answers.Values, err = pairs("--set", values)
			}
			if err != nil {
				return err
			}
			var created app.NewProject
			err = untilInterrupted(cmd.Context(), func(ctx context.Context) (err error) {
				if person, present := prompt.New(c.In, c.text()); present {
					answers.Ask = func(q scaffold.Question) (string, error) { return askToChoose(ctx, person, q) }
				}
				created, err = app.Init(ctx, c.dir, example, answers)
				return err
			})
			if err != nil {
				return err
			}
			if view.Diagnostics(c.Err, created.Diagnostics, created.Dir); created.Diagnostics.HasErrors() {
				fmt.Fprintf(c.Err, "Nothing was written, as the project would have %s. Mend that, or choose otherwise, and try again.\n", view.Tally(created.Diagnostics))
				return c.endWithDiagnostics(created.Diagnostics)
			}
			return c.report(created, func(w io.Writer) { view.NewProject(w, created, c.firstCommands(created, example)) })
		},
	}
	cmd.Flags().BoolVar(&example, "example", false, "write an example that needs only Go and bash; the folder is made if need be")
	cmd.Flags().StringVar(&answers.Infra, "infra", "", "the `folder` of the infrastructure, from the project's, or none")
	cmd.Flags().StringVar(&answers.App, "app", "", "the `folder` of the application, from the project's, or none")
	cmd.Flags().StringArrayVar(&outputs, "map", nil, "fill a field of the target with an output, as `FIELD=OUTPUT` or FIELD=none")
	cmd.Flags().StringArrayVar(&values, "set", nil, "fill a field of the target with a value, as `FIELD=VALUE`")
	return cmd
}

func askToChoose(ctx context.Context, person prompt.Prompter, q scaffold.Question) (string, error) {
	answer, err := person.Ask(ctx, prompt.Field{Label: q.Text, Default: q.Default, Required: true, Choices: q.Choices, Check: func(value string) error {
		if len(q.Choices) > 0 && !slices.Contains(q.Choices, value) {
			return errors.New("that is none of the choices; type the number of one")
		}
		return nil
	}})
	if err != nil {
		return "", exitError{exitAborted, errors.New("a question got no answer, so nothing was written")}
	}
	return answer, nil
}

func (c *cli) firstCommands(created app.NewProject, example bool) (commands []string) {
	if example {
		return []string{c.command("run"), c.command("run", "--var", "release=bad")}
	}
	for _, name := range created.Secrets {
		commands = append(commands, c.command("secret", "set", name))
	}
	var inputs []string
	for _, name := range created.Inputs {
		inputs = append(inputs, "--var", name+"=VALUE")
	}
	for _, verb := range []string{"plan", "run"} {
		commands = append(commands, c.command(append([]string{verb}, inputs...)...))
	}
	return commands
}
