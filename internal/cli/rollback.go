package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-cd/berth/internal/cli/prompt"
	"github.com/berth-cd/berth/internal/cli/view"
	"github.com/berth-cd/berth/internal/flow"
)

func (c *cli) rollbackCommand() *cobra.Command {
	var dryRun, yes bool
	cmd := c.controlCommand("rollback", "Undo a run, however it ended: all its stages, newest first", func(ctx context.Context, id string) error {
		report, err := c.app.Report(ctx, id)
		if err != nil {
			return err
		}
		if report.Undone && !dryRun {
			if len(report.Standing) > 0 {
				return fmt.Errorf("run %s has no rollback step for its changes to %s, so they stay; run a pipeline that has the configuration you want", id, strings.Join(report.Standing, ", "))
			}
			if report.Status == flow.Succeeded && report.Rollback == nil {
				return fmt.Errorf("run %s has no rollback steps, so nothing can undo it; run a pipeline that has the configuration you want", id)
			}
			fmt.Fprintf(c.text(), "Run %s has no rollback steps left to run.\n", id)
			return c.report(report, func(io.Writer) {})
		}
		if dryRun || report.Status == flow.Succeeded {
			preview, err := c.app.PreviewRollback(ctx, id)
			if err != nil {
				return err
			}
			if dryRun {
				return c.report(preview, func(w io.Writer) { view.Rollback(w, preview) })
			}
			view.Rollback(c.text(), preview)
			if _, err := c.confirm(ctx, yes, "Type yes to undo run "+id, "yes"); err != nil {
				return err
			}
			fmt.Fprintln(c.text())
		}
		return c.attend(ctx, id, c.app.RollBack)
	})
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show what it would do")
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask, on a terminal, before undoing a run that succeeded")
	return cmd
}

// confirm has the person at the terminal type one of some words, unless they have said yes already.
// It reports false, and no error, if there is nobody to ask.
func (c *cli) confirm(ctx context.Context, yes bool, label string, words ...string) (confirmed bool, err error) {
	person, present := prompt.New(c.In, c.text())
	if yes || !present {
		return yes, nil
	}
	fmt.Fprintln(c.text())
	var typed string
	err = untilInterrupted(ctx, func(ctx context.Context) (err error) {
		typed, err = person.Ask(ctx, prompt.Field{Label: label})
		return err
	})
	for _, word := range words {
		if err == nil && strings.TrimSpace(typed) == word {
			return true, nil
		}
	}
	return false, errors.New("that was not confirmed, so nothing was done")
}
