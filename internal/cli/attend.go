package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/berth-cd/berth/internal/app"
	"github.com/berth-cd/berth/internal/cli/view"
	"github.com/berth-cd/berth/internal/flow"
	"github.com/berth-cd/berth/internal/store"
)

// refreshInterval is how often a viewer looks for new events.
const refreshInterval = 50 * time.Millisecond

// driveFunc moves a run on until it has ended or waits for a person.
type driveFunc func(ctx context.Context, id string) error

// errLeft is why a run stops being driven when the user insists on getting their shell back.
var errLeft = errors.New("left before the running step had stopped")

// attend drives a run as far as it goes, and ends with its exit code.
func (c *cli) attend(ctx context.Context, id string, drive driveFunc) error {
	report, err := c.drive(ctx, id, drive)
	if err != nil {
		return err
	}
	return c.conclude(report)
}

// drive moves a run on while showing it, and on a terminal asks its questions.
func (c *cli) drive(ctx context.Context, id string, drive driveFunc) (app.Report, error) {
	for ; ; drive = c.app.Drive {
		if err := c.watch(ctx, id, c.text(), drive); err != nil {
			return app.Report{}, err
		}
		report, err := c.app.Report(ctx, id)
		if err != nil {
			return report, exitError{exitNeedsPerson, err}
		}
		settled, err := c.settleQuestion(ctx, report)
		if err != nil {
			return report, exitError{exitNeedsPerson, err}
		}
		if !settled {
			return report, nil
		}
		fmt.Fprintln(c.text())
	}
}

// conclude says how a run stands, and ends with its exit code.
func (c *cli) conclude(report app.Report) error {
	view.Verdict(c.text(), report, c.command)
	if c.json {
		if err := c.printJSON(report); err != nil {
			return exitError{cmp.Or(exitCodeOf(report), exitFailed), fmt.Errorf("printing the result: %w", err)}
		}
	}
	return exitError{code: exitCodeOf(report)}
}

// watch drives a run and shows its events on out. The viewer reads them back from the store at its
// own pace, so a stalled terminal or a closed pipe never holds up a step.
func (c *cli) watch(ctx context.Context, id string, out *os.File, drive driveFunc) error {
	progress, err := c.app.Progress(ctx, id)
	if err != nil {
		return err
	}
	watcher := view.Watch(out, id, progress)
	driving, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	defer c.abortOnSignal(ctx, id, watcher, leave)()

	driven := make(chan error, 1)
	go func() { driven <- drive(driving, id) }()
	err = c.follow(driving, id, progress.Event, watcher, driven)
	watcher.Close()

	resume := c.command("resume", id)
	_, refused := errors.AsType[app.Refusal](err)
	switch {
	case err == nil || refused:
		return err
	case errors.Is(context.Cause(driving), errLeft):
		return exitError{exitAborted, fmt.Errorf("%w; it goes on stopping by itself, and `%s` saves its result", errLeft, resume)}
	}
	return exitError{exitNeedsPerson, fmt.Errorf("%w\nThe run is saved. Once that is mended, go on with `%s`", err, resume)}
}

// follow shows events until the run is no longer driven, and returns the driver's error.
func (c *cli) follow(ctx context.Context, id string, seq int64, watcher view.Watcher, driven <-chan error) error {
	refresh := time.NewTicker(refreshInterval)
	defer refresh.Stop()
	catchUp := func() {
		// If the store cannot be read, the driver will say so.
		seq, _ = c.app.Events(ctx, id, "", seq, c.showing(ctx, id, watcher))
	}
	for {
		select {
		case err := <-driven:
			catchUp()
			return err
		case <-refresh.C:
			catchUp()
		}
	}
}

// showing passes events on to a watcher, with the run's new tree whenever a loop has been unrolled.
func (c *cli) showing(ctx context.Context, id string, watcher view.Watcher) func(store.Event) error {
	return func(event store.Event) error {
		if event.Change != nil && event.Change.Record.Status == flow.Succeeded && strings.HasSuffix(event.Path, flow.GatePath("", flow.LoopType)) {
			progress, err := c.app.Progress(ctx, id)
			if err != nil {
				return err
			}
			watcher.Reshape(progress.Root)
		}
		watcher.Show(event)
		return nil
	}
}

// abortOnSignal aborts the run on the first SIGINT or SIGTERM, and leaves it on a later SIGINT.
func (c *cli) abortOnSignal(ctx context.Context, id string, watcher view.Watcher, leave context.CancelCauseFunc) (stop func()) {
	// Asking for SIGPIPE turns it from the death of the process into a failed write.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		// A terminal and a wrapper such as `go run` may each pass on one Ctrl-C.
		const echo = time.Second
		var first time.Time
		for received := range signals {
			switch {
			case first.IsZero():
				first = time.Now()
				// It may have ended just now, and the database may be slow to answer.
				go func() { _ = c.app.Abort(ctx, id) }()
				go watcher.Note("Aborting. The running step gets time to save its work; press Ctrl-C again to leave without waiting.")
			case received == syscall.SIGINT && time.Since(first) > echo:
				leave(errLeft)
			}
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}

// fireOverdueTimeouts ends the waits whose time is up, since no server is there to do it on time.
func (c *cli) fireOverdueTimeouts(ctx context.Context) error {
	overdue, err := c.app.Overdue(ctx)
	for _, id := range overdue {
		fmt.Fprintf(c.Err, "Run %s has waited longer than its timeout allows.\n", id)
		if err := c.watch(ctx, id, c.Err, c.app.Drive); err != nil {
			return err
		}
		report, err := c.app.Report(ctx, id)
		if err != nil {
			return err
		}
		view.Verdict(c.Err, report, c.command)
	}
	return err
}
