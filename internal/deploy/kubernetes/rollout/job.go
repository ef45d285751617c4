package rollout

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
)

const (
	job     = "Job"
	barePod = "Pod"
	// queueLabel marks a Job that Kueue holds suspended until there is room for it.
	queueLabel = "kueue.x-k8s.io/queue-name"
	// newsLag is how long the event of a Job's end, or the last status of its pod, may trail the Job itself.
	newsLag = 3 * time.Second
)

func (s snapshot) jobProgress() (text string, complete bool) {
	text = fmt.Sprintf("%d of %d succeeded", s.Status.Succeeded, max(s.Spec.Completions, s.Status.Succeeded, 1))
	if s.Status.Active > 0 {
		text += fmt.Sprintf(", %d active", s.Status.Active)
	}
	if s.Status.Failed > 0 {
		text += fmt.Sprintf(", %d failed", s.Status.Failed)
	}
	return text, s.Status.Conditions.get("Complete").Status == "True"
}

// podSnapshot shows a pod that nothing controls as a Job with one try.
func (v *view) podSnapshot(w workload) snapshot {
	s := snapshot{kind: job, workload: workload{Metadata: w.Metadata}}
	p, found, _ := v.pods.get(w.Metadata.UID)
	if !found {
		return s
	}
	switch s.pods = []pod{p}; p.Status.Phase {
	case "Succeeded":
		s.Status.Succeeded, s.Status.Conditions = 1, conditions{{Type: "Complete", Status: "True"}}
	case "Failed":
		s.Status.Failed, s.Status.Conditions = 1, conditions{{Type: "Failed", Status: "True"}}
	default:
		s.Status.Active = 1
	}
	s.warnings = v.warnings(s)
	return s
}

// jobFailure also takes FailureTarget, which comes while the Job's pods are still being stopped.
func (w workload) jobFailure() (condition, bool) {
	for _, conditionType := range []string{"Failed", "FailureTarget"} {
		if found := w.Status.Conditions.get(conditionType); found.Status == "True" {
			return found, true
		}
	}
	return condition{}, false
}

func (w workload) jobEnded() bool {
	_, failed := w.jobFailure()
	return failed || w.Status.Conditions.get("Complete").Status == "True"
}

// isParked reports whether a Job was applied suspended, with nothing in sight that would resume it.
func (w workload) isParked() bool { return w.Spec.Suspend && w.Metadata.Labels[queueLabel] == "" }

// applied is the workload as the cluster returned it when it was last changed.
func (t *tracker) applied() (w workload) {
	// The mirror reports a form that cannot be read.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(t.object.Object, &w)
	return w
}

// endOfRemovedJob finds how a Job ended that is no longer there: from its last form, or else its events.
func (t *tracker) endOfRemovedJob() (workload, bool) {
	uid := t.object.GetUID()
	last, seen := t.view.workloads[job].lastForm(uid)
	if !seen {
		last = t.applied()
	}
	if last.jobEnded() || t.view.jobEvents == nil {
		return last, last.jobEnded()
	}
	for _, e := range t.view.jobEvents.filter(func(e event, _ bool) bool { return e.Subject.UID == uid }) {
		end := condition{Type: "Failed", Status: "True", Reason: e.Reason, Message: e.Message}
		switch e.Reason {
		case "Completed":
			end.Type, last.Status.Succeeded, last.Status.Active = "Complete", max(last.Spec.Completions, 1), 0
		case "BackoffLimitExceeded", "DeadlineExceeded", "PodFailurePolicy", "FailedIndexes", "MaxFailedIndexesExceeded":
		default:
			continue
		}
		last.Status.Conditions = conditions{end}
		return last, true
	}
	return last, false
}

// awaitsNews reports true for a short while from its first call.
func (t *tracker) awaitsNews() bool {
	if t.ended.IsZero() {
		t.ended = time.Now()
	}
	return time.Since(t.ended) < newsLag
}

// jobError is nil for as long as the pod that explains the failure may still be reported.
func (t *tracker) jobError(failure condition) error {
	if t.object.GetKind() == barePod {
		return fmt.Errorf("%s; it has failed", t.standing())
	}
	unexplained := len(t.last.problems()) == 0 && (len(t.last.pods) > 0 || t.reason == "")
	behind := !t.view.pods.listed() || failure.Reason != "DeadlineExceeded" && unexplained
	if behind && t.awaitsNews() {
		return nil
	}
	return fmt.Errorf("%s; the Job has failed with %s: %s", t.standing(), failure.Reason, failure.Message)
}
