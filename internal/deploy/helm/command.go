package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/chart"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/proc"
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
func (r *release) change(ctx context.Context, dir, command string, args ...chart.Args) (history, error) {
	own := chart.Args{command, r.Release, "--namespace", r.Client.Namespace}
	if deadline, limited := ctx.Deadline(); limited {
		own = append(own, "--timeout", (time.Until(deadline) + overtime).Round(time.Second).String())
	}
	var stdout, stderr strings.Builder
	cmd := r.helm.Command(dir, append(own, slices.Concat(args...)...)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	r.commands++
	r.env.Logf("Running helm %s", command)
	exit, err := r.env.Exec(ctx, commandName(r.commands), cmd)

	settling, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTime)
	defer cancel()
	if ctx.Err() == nil {
		settling = ctx
	}
	h, unsettled := r.settle(settling)
	if printed := strings.TrimSpace(stdout.String() + stderr.String()); printed != "" && unsettled == nil {
		r.env.Logf("%s", printed)
	}
	switch {
	case err == nil && exit.Code == 0:
	case ctx.Err() != nil:
		err = cluster.Interrupted(ctx, "helm "+command+" had not ended")
	case err == nil:
		err = chart.Failure(command, exit.Code, stderr.String())
	}
	return h, errors.Join(err, unsettled)
}
