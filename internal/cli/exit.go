package cli

import (
	"errors"
	"fmt"

	"github.com/berth-cd/berth/internal/app"
	"github.com/berth-cd/berth/internal/flow"
)

// The exit codes are public.
const (
	exitSucceeded   = 0
	exitFailed      = 1
	exitRefused     = 2
	exitNeedsPerson = 3
	exitWaiting     = 4
	exitAborted     = 130
)

const exitCodeHelp = `RUN is a run's id, the start of one, or "last".

Exit codes:
  0    succeeded
  1    failed, and any rollback completed
  2    refused: nothing ran
  3    failed, and so did the rollback or Berth itself: a person must look
  4    waiting for a person; the run is saved
  130  aborted`

// exitError ends a command with a code. Without a cause, all has been said already.
// Any other error is a refusal.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string { return fmt.Sprintf("exit %d: %v", e.code, e.cause) }

func (c *cli) exitCode(err error) int {
	if err == nil {
		return exitSucceeded
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{exitRefused, err}
	}
	if exit.cause != nil {
		fmt.Fprintf(c.Err, "berth: %v\n", exit.cause)
		if c.json && !c.printed {
			_ = c.printJSON(map[string]string{"error": exit.cause.Error()})
		}
	}
	return exit.code
}

// exitCodeOf is how a command ends that drove a run as far as it goes.
func exitCodeOf(report app.Report) int {
	rollbackFailed := report.Rollback != nil && *report.Rollback == flow.Failed
	switch {
	case report.Status == flow.Waiting:
		return exitWaiting
	case report.UndoRequested && report.StillDeployed:
		return exitNeedsPerson
	case report.Status == flow.Succeeded && !report.UndoRequested, report.UndoRequested && !rollbackFailed:
		return exitSucceeded
	case report.Status == flow.Aborted && !report.UndoRequested:
		return exitAborted
	case rollbackFailed:
		return exitNeedsPerson
	}
	return exitFailed
}
