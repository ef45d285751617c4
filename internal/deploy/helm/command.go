package helm

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/chart"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/proc"
	"github.com/berth-cd/berth/internal/step"
)

const (
	// overtime lets the step's timeout come before Helm's own, which matters only if Berth is dead by then.
	overtime = 30 * time.Second
	// settleTime is how long a step that is being stopped may take to put Helm's records in order.
	settleTime = 20 * time.Second
)

func commandName(number int) string { return fmt.Sprint("command-", number) }

// rejoin waits for the commands that the call started before it was cut off. What came of them is
// read from Helm's records, as it must be when the call's folder is lost.
func (r *release) rejoin(ctx context.Context) error {
	for ; proc.Started(r.env.Record(commandName(r.commands + 1))); r.commands++ {
		r.env.Logf("Picking up Helm where Berth was interrupted")
		var unseen strings.Builder
		cmd := r.helm.Command("")
		cmd.Stdout, cmd.Stderr = &unseen, &unseen
		if _, err := r.env.Exec(ctx, commandName(r.commands+1), cmd); err != nil && !errors.Is(err, proc.ErrLost) {
			return err
		}
	}
	return nil
}

// change runs a command on the release that outlives Berth, and then settles the release. Only then
// does it log what Helm printed, since that may hold Secrets which the chart has just made up.
func (r *release) change(ctx context.Context, e *escort, dir, command string, args ...chart.Args) (history, error) {
	own := chart.Args{command, r.Release, "--namespace", r.Client.Namespace}
	switch {
	case !e.limit.IsZero():
		own = append(own, timeoutFlag(e.limit.Add(helmsTurn)))
	case !r.env.Deadline.IsZero():
		own = append(own, timeoutFlag(r.env.Deadline.Add(overtime)))
	}
	var stdout, stderr strings.Builder
	cmd := r.helm.Command(dir, append(own, slices.Concat(args...)...)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	r.commands++
	r.env.Logf("Running helm %s", command)
	running, finish := e.start(ctx)
	exit, err := r.env.Exec(running, commandName(r.commands), cmd)
	stopped := running.Err() != nil
	finish()

	settling, cancel := afterwards(ctx)
	defer cancel()
	h, unsettled := r.settle(settling)
	if printed := strings.TrimSpace(r.withoutRendered(stdout.String()) + stderr.String()); printed != "" && unsettled == nil {
		r.env.Logf("%s", printed)
	}
	r.lastCounts(settling, e.counts)
	switch {
	case err == nil && exit.Code == 0:
		return h, unsettled
	case ctx.Err() != nil:
		err = cluster.Interrupted(ctx, "helm "+command+" had not ended")
	case stopped && e.verdict != nil:
		return h, errors.Join(e.verdict, unsettled)
	case stopped:
		err = step.Fail(step.Timeout, "helm %s had not ended when only the time for taking the release back was left", command)
	case err == nil:
		err = chart.Failure(command, exit.Code, stderr.String())
	}
	if unsettled != nil {
		return h, errors.Join(err, unsettled)
	}
	return h, errors.Join(err, e.explain(settling))
}

func timeoutFlag(until time.Time) string {
	return "--timeout=" + time.Until(until).Round(time.Second).String()
}

// afterwards returns ctx or, if that has ended, a context for putting things in order.
func afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	if ctx.Err() == nil {
		return ctx, func() {}
	}
	return context.WithTimeout(context.WithoutCancel(ctx), settleTime)
}

var renderedSection = regexp.MustCompile(`(?m)^(USER-SUPPLIED VALUES|COMPUTED VALUES|HOOKS|MANIFEST|NOTES):$`)

// withoutRendered cuts from Helm's report what the chart rendered, where a secret may have any form.
func (r *release) withoutRendered(printed string) string {
	at := renderedSection.FindStringIndex(printed)
	if at == nil {
		return printed
	}
	report := printed[:at[0]] + "The chart's notes are not logged, since they may hold secrets; see " + r.hint("get notes") + "\n"
	// That is the part of `helm test --logs`.
	if logs := strings.Index(printed[at[0]:], "\nPOD LOGS: "); logs >= 0 {
		report += printed[at[0]+logs+1:]
	}
	return report
}
