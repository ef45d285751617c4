// Package rollout waits for Deployments, StatefulSets and DaemonSets to become steady and for Jobs
// to complete, and says why they do not.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// Options says how to wait.
type Options struct {
	Logf func(format string, args ...any)
	// Release is the value of manifest.ReleaseLabel on the release's pods.
	Release string
	// Undoing says that the workloads are going back from the release, to pods that may lack its
	// label. An unready pod of the release that blocks a StatefulSet is then deleted.
	Undoing bool
	// Failed tells the release's pods where Release is empty: it has their controller-revision-hash labels.
	Failed []string
	// Borrowed says that another program is at work on the objects. One that it deletes is passed over.
	Borrowed bool
}

// clockTick is how often deadlines are looked at while nothing happens. It causes no request.
const clockTick = 200 * time.Millisecond

// Knows reports whether the object is a workload that Wait takes. It also takes a Pod that is to run to its end.
func Knows(o *manifest.Object) bool {
	return slices.Contains([]string{manifest.Deployment, manifest.StatefulSet, manifest.DaemonSet, manifest.Job}, manifest.KindOf(o))
}

// Wait returns once all the workloads are steady or complete, or one has failed or is bound to.
// They are live objects, as the cluster returned them when they were last changed. The error may
// quote a container's log, and so must be masked.
func Wait(ctx context.Context, client *cluster.Client, workloads []*manifest.Object, options Options) error {
	return wait(ctx, client, workloads, options, func(w *waiter) error { return cluster.Interrupted(ctx, w.standing()) })
}

// glance is how long Explain looks.
const glance = 1500 * time.Millisecond

// Explain returns what is wrong with the workloads now, as Wait would put it, or nil if it sees no reason.
func Explain(ctx context.Context, client *cluster.Client, workloads []*manifest.Object) error {
	ctx, cancel := context.WithTimeout(ctx, glance)
	defer cancel()
	return wait(ctx, client, workloads, Options{Logf: func(string, ...any) {}, Borrowed: true}, func(w *waiter) error {
		if w.pending = slices.DeleteFunc(w.pending, func(t *tracker) bool { return t.reason == "" }); len(w.pending) == 0 {
			return nil
		}
		return errors.New(w.standing())
	})
}

// wait takes its error from cutOff if ctx ends first.
func wait(ctx context.Context, client *cluster.Client, workloads []*manifest.Object, options Options, cutOff func(*waiter) error) error {
	watching, stop := context.WithCancel(ctx)
	group, watching := errgroup.WithContext(watching)
	w := &waiter{Options: options, client: client, group: group, news: make(chan struct{}, 1), views: map[string]*view{}}
	for _, object := range workloads {
		t := &tracker{object: object, name: client.Name(object), prognosis: newPrognosis(time.Now(), options.Undoing)}
		if object.GetKind() == job && t.applied().isParked() {
			w.Logf("%s is suspended, so it is not waited for", t.name)
			continue
		}
		t.view = w.watch(watching, t, workloads)
		w.pending = append(w.pending, t)
	}
	err := w.run(watching)
	stop()
	if forbidden := group.Wait(); forbidden != nil {
		return forbidden
	}
	if err != nil && ctx.Err() != nil {
		err = cutOff(w)
		if at := slices.IndexFunc(w.pending, func(t *tracker) bool { return t.witness != witness{} }); at >= 0 {
			return w.withLog(ctx, w.pending[at], err)
		}
	}
	return err
}

func (w *waiter) withLog(ctx context.Context, t *tracker, err error) error {
	w.hear(ctx, t)
	return fmt.Errorf("%w%s", err, t.heard.text)
}

type waiter struct {
	Options
	client  *cluster.Client
	group   *errgroup.Group
	news    chan struct{}
	views   map[string]*view
	pending []*tracker
	done    sync.Map // keys of what is done only once
}

func (w *waiter) run(ctx context.Context) error {
	clock := time.NewTicker(clockTick)
	defer clock.Stop()
	for len(w.pending) > 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-w.news:
		case <-clock.C:
		}
		var errs []error
		var unsteady []*tracker
		for _, t := range w.pending {
			steady, err := w.check(ctx, t)
			if err != nil && len(errs) == 0 {
				// One log keeps the error short enough to read.
				err = w.withLog(ctx, t, err)
			}
			if err != nil {
				errs = append(errs, err)
			}
			if !steady {
				unsteady = append(unsteady, t)
			}
		}
		if w.pending = unsteady; len(errs) > 0 {
			return errors.Join(errs...)
		}
	}
	return nil
}

func (w *waiter) check(ctx context.Context, t *tracker) (steady bool, err error) {
	current, found, err := t.find()
	if err != nil && w.Borrowed {
		return true, nil
	}
	if !found {
		return false, err
	}
	now := t.view.snapshot(t.object.GetKind(), current)
	advanced := t.advanced.IsZero() || now.advancedFrom(t.last)
	if advanced {
		t.advanced = time.Now()
	}
	t.last = now
	if t.progress, steady = now.progress(); steady {
		state := "steady"
		if now.kind == job {
			state = "complete"
		}
		w.Logf("%s is %s: %s", t.name, state, t.progress)
		return true, nil
	}
	if now.observed() {
		w.logOnce(t.name+t.progress, "%s: %s", t.name, t.progress)
		w.diagnose(t)
	}
	if now.kind == job {
		// A Job deletes its running pods when it fails, and may then be deleted itself.
		if now.crashing() {
			w.hear(ctx, t)
		}
		if failure, failed := now.jobFailure(); failed {
			return false, t.jobError(failure)
		}
	}
	if doom, doomed := t.prognosis.verdict(now, time.Now(), advanced, w.othersStarting(t)); doomed {
		t.reason, t.witness = doom.text, doom.witness
		return false, errors.New(t.standing())
	}
	if now.stalled(time.Since(t.advanced)) {
		return false, fmt.Errorf("%s; no progress for %s, its progressDeadlineSeconds", t.standing(), now.deadline())
	}
	if w.Undoing {
		return false, w.unblock(ctx, t)
	}
	return false, nil
}

// othersStarting reports whether another workload, which this one may need, is on its way and not crashing itself.
func (w *waiter) othersStarting(t *tracker) bool {
	return t.last.crashing() && slices.ContainsFunc(w.pending, func(other *tracker) bool {
		return other != t && (other.last.kind == job || !other.last.crashing())
	})
}

// unblock deletes each stuck pod once, so that one which comes back no better is left to fail the wait.
func (w *waiter) unblock(ctx context.Context, t *tracker) error {
	for _, p := range t.last.stuckPods(w.Release, w.Failed...) {
		if !w.first("delete " + t.name + p.Metadata.Name) {
			continue
		}
		w.Logf("%s: deleting pod %s of the failed release, which blocks its controller", t.name, p.Metadata.Name)
		stuck := manifest.Named("v1", barePod, t.object.GetNamespace(), p.Metadata.Name)
		stuck.SetUID(p.Metadata.UID)
		if err := w.client.Delete(ctx, stuck); err != nil && !apierrors.IsConflict(err) {
			return err
		}
	}
	return nil
}

// standing describes the workloads that are not steady, those with a known reason first.
func (w *waiter) standing() string {
	var explained, others []string
	for _, t := range w.pending {
		if t.reason != "" {
			explained = append(explained, t.standing())
		} else {
			others = append(others, t.standing())
		}
	}
	return strings.Join(append(explained, others...), "; ")
}

func (w *waiter) first(key string) bool {
	_, repeated := w.done.LoadOrStore(key, true)
	return !repeated
}

func (w *waiter) logOnce(key, format string, args ...any) {
	if w.first(key) {
		w.Logf(format, args...)
	}
}
