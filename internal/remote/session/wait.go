package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
)

const (
	// usualPatience outlasts a restart of the host's server.
	usualPatience = 10 * time.Second
	// bootTime counts from the end of provisioning, so a host that never comes up is waited for only once.
	bootTime = 5 * time.Minute
	// keyTime is how long a new machine may refuse a key, as its server can be up before its users are.
	keyTime = 30 * time.Second
	// margin ends the wait before the step's timeout would, so that the failure keeps its class.
	margin = 500 * time.Millisecond
)

// wait says for how long a host is tried.
type wait struct {
	began time.Time
	// last is when the last attempt may begin, and cutOff, if set, when it must have ended.
	last, cutOff time.Time
	fresh        bool
}

func newWait(now, provisioned, deadline time.Time, patience time.Duration) wait {
	w := wait{began: now, last: now.Add(patience), fresh: now.Before(provisioned.Add(bootTime))}
	if patience == 0 {
		w.last = now.Add(usualPatience)
		if booted := provisioned.Add(bootTime); booted.After(w.last) {
			w.last = booted
		}
	}
	if deadline.Sub(now) > 2*margin {
		w.cutOff = deadline.Add(-margin)
	}
	return w
}

// until calls attempt until it succeeds, fails for good, or time runs out.
func (w wait) until(outer context.Context, env *step.Env, attempt func(context.Context) error) error {
	ctx := outer
	if !w.cutOff.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(outer, w.cutOff)
		defer cancel()
	}
	cause := step.Fail(step.Connectivity, "it does not answer")
	var firstRefusal time.Time
	for pause, told := 100*time.Millisecond, ""; ctx.Err() == nil; pause = min(2*pause, 3*time.Second) {
		err := attempt(ctx)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			continue
		case errors.Is(err, remote.ErrKeyRefused) && w.fresh:
			if firstRefusal.IsZero() {
				firstRefusal = time.Now()
			}
			if time.Since(firstRefusal) > keyTime {
				return err
			}
		case step.FailureOf(err).Class != step.Connectivity:
			return err
		}
		if cause = err; !time.Now().Before(w.last) {
			break
		}
		if class := string(step.FailureOf(err).Class); class != told {
			told = class
			env.Logf("Waiting for the host: %v", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(pause, time.Until(w.last))):
		}
	}
	if outer.Err() != nil {
		return outer.Err()
	}
	return fmt.Errorf("%w (tried for %s)", cause, time.Since(w.began).Round(time.Second))
}
