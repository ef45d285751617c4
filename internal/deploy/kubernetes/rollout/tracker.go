package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// tracker follows one workload.
type tracker struct {
	object *manifest.Object
	name   string
	view   *view

	prognosis *prognosis
	last      snapshot
	advanced  time.Time
	// ended is when a Job was first found failed, or gone.
	ended    time.Time
	progress string
	// reason is the best explanation so far of why it is not steady, and witness may add to it.
	reason  string
	witness witness
	heard   testimony
}

// find returns the workload, or the last form of a Job that has ended. It may have neither that nor an error yet.
func (t *tracker) find() (current workload, found bool, err error) {
	kind := t.object.GetKind()
	current, found, listed := t.view.workloads[kind].get(t.object.GetUID())
	if kind == job && listed && !found {
		current, found = t.endOfRemovedJob()
	}
	switch {
	case !listed:
		return current, false, nil
	case found && (current.Metadata.DeletionTimestamp == "" || kind == job && current.jobEnded()):
		return current, true, nil
	case kind != job:
		return current, false, fmt.Errorf("%s was deleted during its rollout", t.name)
	case current.Spec.TTLSecondsAfterFinished == nil || current.Metadata.DeletionTimestamp != "":
		return current, false, fmt.Errorf("%s was deleted before it ended", t.name)
	case t.awaitsNews():
		return current, false, nil
	}
	return current, false, fmt.Errorf("%s is gone, and nothing says how it ended; raise its ttlSecondsAfterFinished", t.name)
}

func (t *tracker) standing() string {
	switch {
	case t.progress == "":
		return t.name + ": the cluster has not reported on it"
	case t.reason == "":
		return t.name + ": " + t.progress
	}
	return fmt.Sprintf("%s: %s (%s)", t.name, t.reason, t.progress)
}

// diagnose logs what is newly wrong, and keeps the most telling reason.
func (w *waiter) diagnose(t *tracker) {
	var best problem
	if unready := t.last.unready(); len(unready) > 0 && t.last.kind != job {
		best = problem{text: "pod " + unready[0].Metadata.Name + " is not ready", witness: unready[0].runningWitness()}
	} else if t.last.kind == job {
		// A Job's pod may be gone by the time that its failure counts.
		best = problem{text: t.reason, witness: t.witness}
		if at := slices.IndexFunc(t.last.pods, func(p pod) bool { return p.Status.Phase == "Running" }); at >= 0 && !t.last.crashing() {
			running := t.last.pods[at]
			best = problem{text: "pod " + running.Metadata.Name + " is still running", witness: running.runningWitness()}
		}
	}
	for _, e := range t.last.warnings {
		text := fmt.Sprintf("%s %s: %s: %s", strings.ToLower(e.Subject.Kind), e.Subject.Name, e.Reason, e.Message)
		w.logOnce(t.name+e.Reason+strings.ReplaceAll(e.Message, e.Subject.Name, ""), "%s: event of %s", t.name, text)
		if e.Subject.Kind != job {
			best.text = text
		}
	}
	for i, p := range t.last.problems() {
		if i == 0 {
			best = p
		}
		w.logOnce(t.name+p.key, "%s: %s", t.name, p.text)
	}
	t.reason, t.witness = best.text, best.witness
}
