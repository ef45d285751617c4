package helm

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/chart"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/rollout"
)

const (
	// escortTick is how often an escort looks for what Helm has begun to wait for.
	escortTick = 500 * time.Millisecond
	// helmsTurn lets Helm come upon a failure itself, and so delete a hook as its policy says.
	helmsTurn = 2 * time.Second
)

// escort watches what one command of Helm's waits for, since Helm neither gives up early nor says why it failed.
type escort struct {
	*release
	// planned is the revision that Helm works on or, if it is to make one of a number, that of its dry run.
	planned *revision
	number  int
	// waits says that Helm waits for the workloads as well as for hooks, and jobs that the chart's Jobs count then.
	waits, jobs bool
	options     rollout.Options
	// counts are to be kept, and limit, unless it is zero, is when Helm is stopped.
	counts []keptCount
	limit  time.Time

	// before has, by address, the subjects of the planned revision as they were, with nil for none.
	before map[string]*manifest.Object
	// actual is the revision once it is known, subjects are its objects that Helm may wait for, and begun
	// the live forms of those that it has applied.
	actual   *revision
	subjects members
	begun    []*manifest.Object
	// verdict is why Helm cannot succeed.
	verdict error
	logged  sync.Map
}

func (r *release) escort(planned *revision) *escort { return &escort{release: r, planned: planned} }

// waits reports whether flags have Helm wait for the workloads.
func waits(flags chart.Args) bool { return flags.Has("--wait") && flags.Value("--wait") != "hookOnly" }

// start must come before Helm's. The context ends when Helm is to stop, and finish ends the watch.
func (e *escort) start(ctx context.Context) (running context.Context, finish func()) {
	e.before = map[string]*manifest.Object{}
	for _, m := range e.look(ctx, e.subjectsOf(e.planned)) {
		e.before[manifest.Address(m.Object)] = m.live
	}
	running, stop := context.WithCancel(ctx)
	var group sync.WaitGroup
	group.Go(func() { e.keepCounts(running, e.counts) })
	group.Go(func() {
		if e.verdict = e.watch(running); e.verdict != nil && cluster.Pause(running, helmsTurn) {
			stop()
		}
	})
	group.Go(func() {
		if !e.limit.IsZero() && cluster.Pause(running, time.Until(e.limit)) {
			stop()
		}
	})
	return running, func() {
		stop()
		group.Wait()
	}
}

func (e *escort) subjectsOf(v *revision) (all members) {
	add := func(text string, wanted func(*manifest.Object) bool) {
		for _, d := range chart.Split(text) {
			// What cannot be read, or has only a generateName, is left to Helm.
			objects, _ := d.Objects()
			for _, o := range objects {
				if wanted(o) {
					all = append(all, &member{Object: o})
				}
			}
		}
	}
	for _, h := range v.Hooks {
		add(h.Manifest, func(o *manifest.Object) bool {
			return manifest.KindOf(o) == manifest.Job || manifest.KindOf(o) == "Pod"
		})
	}
	if e.waits {
		add(unedited(v.Manifest), func(o *manifest.Object) bool { return manifest.IsManaged(o) || e.jobs && manifest.IsAwaited(o) })
	}
	return all
}

// look returns the subjects whose live forms it could read. An escort fails nothing for want of a sight of it.
func (e *escort) look(ctx context.Context, subjects members) members {
	_ = subjects.each(func(m *member) (err error) {
		if m.served, err = e.Client.AssignNamespace(ctx, m.Object); m.served {
			m.live, err = e.Client.Get(ctx, m.Object)
		}
		m.served = m.served && err == nil
		return nil
	})
	return slices.DeleteFunc(slices.Clone(subjects), func(m *member) bool { return !m.served })
}

// learn reports whether the actual revision is known. It masks that one's Secrets, which a pod may print.
func (e *escort) learn(ctx context.Context) bool {
	if e.actual != nil {
		return true
	}
	v := e.planned
	if e.number != 0 {
		h, _ := e.history(ctx) // It is asked for again.
		if v = h.newest(func(v *revision) bool { return v.Number == e.number }); v == nil {
			return false
		}
	}
	subjects := e.subjectsOf(v)
	if len(subjects) > 0 {
		if _, err := e.members(ctx, v.Manifest); err != nil || e.hideHooks(ctx, v) != nil {
			return false
		}
	}
	e.actual, e.subjects = v, subjects
	return true
}

// advance reports whether Helm has applied more of the subjects.
func (e *escort) advance(ctx context.Context) (more bool) {
	if !e.learn(ctx) {
		return false
	}
	for _, m := range e.look(ctx, e.subjects) {
		if m.live != nil && e.isApplied(m.live) {
			e.subjects = slices.DeleteFunc(e.subjects, func(other *member) bool { return other == m })
			e.begun, more = append(e.begun, m.live), true
		}
	}
	return more
}

// isApplied tells the command's work from what it may yet replace, such as the failed hook of an earlier revision.
func (e *escort) isApplied(live *manifest.Object) bool {
	before, looked := e.before[manifest.Address(live)]
	switch template := templateOf(live); {
	case e.options.Undoing && template != "" && !slices.Contains(e.options.Failed, template):
		// An earlier try may have put it back.
		return true
	case looked:
		return hasNewPods(before, live)
	}
	return e.number != 0 && !live.GetCreationTimestamp().Time.Before(e.actual.stored.GetCreationTimestamp().Time)
}

// hasNewPods reports whether a live object is new, or has a new pod template, since a reading that may be nil.
func hasNewPods(before, live *manifest.Object) bool {
	template := func(o *manifest.Object) any {
		field, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "template")
		return field
	}
	return before == nil || before.GetUID() != live.GetUID() || !reflect.DeepEqual(template(before), template(live))
}

// watch returns why Helm cannot succeed, or nil once ctx has ended. Whenever Helm has applied more, it
// begins anew with all of it, since one workload may be waiting for another.
func (e *escort) watch(ctx context.Context) error {
	options := e.options
	options.Borrowed, options.Logf = true, e.logOnce
	verdicts := make(chan error, 1)
	var group sync.WaitGroup
	abandon := func() {}
	defer func() {
		abandon()
		group.Wait()
	}()
	for {
		select {
		case err := <-verdicts:
			return err
		case <-ctx.Done():
			return nil
		case <-time.After(escortTick):
		}
		if !e.advance(ctx) {
			continue
		}
		abandon()
		group.Wait()
		if len(verdicts) > 0 {
			return <-verdicts
		}
		waiting, cancel := context.WithCancel(ctx)
		begun := slices.Clone(e.begun)
		abandon = cancel
		group.Go(func() {
			if err := rollout.Wait(waiting, e.Client, begun, options); err != nil && waiting.Err() == nil && !apierrors.IsForbidden(err) {
				verdicts <- err
			}
		})
	}
}

// explain returns what is wrong with the objects that a command which has failed was waiting for, or nil.
func (e *escort) explain(ctx context.Context) error {
	if e.verdict != nil {
		return e.verdict
	}
	e.advance(ctx)
	suspects := e.begun
	// Helm also waits for the workloads that it did not change.
	for _, m := range e.subjects {
		if m.live != nil && manifest.IsManaged(m.live) {
			suspects = append(suspects, m.live)
		}
	}
	if err := rollout.Explain(ctx, e.Client, suspects); !apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

func (e *escort) logOnce(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if _, repeated := e.logged.LoadOrStore(line, true); !repeated {
		e.env.Logf("%s", line)
	}
}
