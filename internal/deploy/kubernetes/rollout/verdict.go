package rollout

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// settling lets a controller act on what it has just been given.
	settling = 3 * time.Second
	// lasting is the time that an operator gets to supply what is missing, such as a Secret.
	lasting = 90 * time.Second
	// What dates from more than stale before the wait may have been mended since. The kubelet tries
	// again within nextTry.
	stale   = time.Minute
	nextTry = 5*time.Minute + 30*time.Second
	// crashLimit is how many restarts during the wait make a crash loop.
	crashLimit = 4
)

var (
	imageAbsent = regexp.MustCompile(`(?i)code = NotFound|: not found\b|manifest unknown|name unknown|no match for platform|no matching manifest`)
	pullDenied  = regexp.MustCompile(`(?i)access denied|unauthorized|authentication required|forbidden|denied:|no basic auth credentials`)
	// neverAdmitted is a refusal of the pod's own form, which no waiting changes.
	neverAdmitted = regexp.MustCompile(`violates PodSecurity|failed quota: .*must specify|(usage|ratio) per (Container|Pod) is|is invalid: `)
	notAdmitted   = regexp.MustCompile(`is forbidden: |denied (the )?request`)
	overQuota     = regexp.MustCompile(`exceeded quota: \S+ requested: (\S+), used: \S+, limited: (\S+)`)
)

// omen is a problem that ends the rollout once it has stood for its patience.
type omen struct {
	problem
	// id is the same for as long as the problem stands.
	id       string
	patience time.Duration
}

// containerID names a container of one pod.
type containerID struct {
	pod  types.UID
	name string
}

// prognosis follows one workload's problems over time, to tell when it cannot succeed.
type prognosis struct {
	started time.Time
	undoing bool
	since   map[string]time.Time
	// forgiven is how many of a container's restarts do not count.
	forgiven map[containerID]int
}

func newPrognosis(started time.Time, undoing bool) *prognosis {
	return &prognosis{started: started, undoing: undoing, forgiven: map[containerID]int{}}
}

// verdict returns the problem that dooms the rollout, if there is one by now. With advanced, the
// workload has just made progress. With awaiting, it may be crashing for want of another that is starting.
func (g *prognosis) verdict(s snapshot, now time.Time, advanced, awaiting bool) (problem, bool) {
	var omens []omen
	if s.observed() {
		omens = g.podOmens(s, awaiting)
	}
	if s.observed() && !advanced {
		omens = append(omens, g.workloadOmens(s)...)
	}
	earlier := g.since
	g.since = map[string]time.Time{}
	for _, o := range omens {
		since, stood := earlier[o.id]
		if !stood {
			since = now
		}
		g.since[o.id] = since
	}
	for _, o := range omens {
		if now.Sub(g.since[o.id]) < o.patience {
			continue
		}
		if o.patience >= lasting {
			o.text += fmt.Sprintf("; it has been so for %s", o.patience)
		}
		return o.problem, true
	}
	return problem{}, false
}

func (g *prognosis) isStale(at time.Time) bool { return at.Before(g.started.Add(-stale)) }

func (g *prognosis) podOmens(s snapshot, awaiting bool) (omens []omen) {
	for _, p := range s.pods {
		// A StatefulSet that goes in order replaces no pod until all are ready. A rollback sees to that itself.
		blocks := !s.isCurrent(p) && s.kind == "StatefulSet" && s.Spec.PodManagementPolicy != "Parallel" && !g.undoing
		if p.finished() || !s.isCurrent(p) && !blocks {
			continue
		}
		for _, c := range p.containers() {
			o, found := g.crashOmen(p, c, awaiting)
			// A Job's own backoffLimit says how often it may fail.
			if !found || s.kind == job {
				o, found = g.startOmen(p, c, s.warnings)
			}
			if !found {
				continue
			}
			if blocks {
				o.patience = max(o.patience, settling)
				o.text += "; that pod is of an earlier revision and blocks the update, so delete it"
			}
			omens = append(omens, o)
		}
	}
	return omens
}

func (g *prognosis) crashOmen(p pod, c containerStatus, awaiting bool) (omen, bool) {
	id := containerID{p.Metadata.UID, c.Name}
	if _, seen := g.forgiven[id]; !seen {
		g.forgiven[id] = c.Restarts
	}
	if awaiting {
		// It gets one more try once the other is up.
		g.forgiven[id] = max(g.forgiven[id], c.Restarts-crashLimit+1)
	}
	reason, detail := c.trouble()
	if c.Restarts-g.forgiven[id] < crashLimit || !c.crashed() {
		return omen{}, false
	}
	found := p.containerProblem(c, reason, fmt.Sprintf("%s, after %d restarts", detail, c.Restarts))
	return omen{found, fmt.Sprint("crash", id), 0}, true
}

func (c containerStatus) crashed() bool {
	return c.State.Waiting != nil && c.State.Waiting.Reason == "CrashLoopBackOff" || c.State.Terminated != nil && c.State.Terminated.ExitCode != 0
}

// crashing reports whether any of the workload's containers has crashed or been restarted, and is not ready.
func (s snapshot) crashing() bool {
	return slices.ContainsFunc(s.unready(), func(p pod) bool {
		return slices.ContainsFunc(p.containers(), func(c containerStatus) bool { return !c.Ready && (c.crashed() || c.Restarts > 0) })
	})
}

// startOmen is about a container that cannot be started.
func (g *prognosis) startOmen(p pod, c containerStatus, warnings []event) (omen, bool) {
	waiting := c.State.Waiting
	if waiting == nil {
		return omen{}, false
	}
	kind, message, patience := waiting.Reason, waiting.Message, lasting
	switch waiting.Reason {
	case "InvalidImageName", "ErrImageNeverPull":
		patience = 0
	case "CreateContainerConfigError", "CreateContainerError":
	case "ErrImagePull", "ImagePullBackOff":
		// The name of the image is no part of the registry's answer.
		message = pullError(p, c, warnings)
		switch answer := strings.ReplaceAll(message, c.Image, ""); {
		case imageAbsent.MatchString(answer):
			kind, patience = "absent", 0
		case pullDenied.MatchString(answer):
			kind = "denied"
		default:
			return omen{}, false
		}
		if g.isStale(p.Metadata.CreationTimestamp.Time) {
			patience = nextTry
		}
	default:
		return omen{}, false
	}
	return omen{p.containerProblem(c, waiting.Reason, message), fmt.Sprint(kind, containerID{p.Metadata.UID, c.Name}), patience}, true
}

// pullError is why an image was last not pulled. While older kubelets back off, only an event says.
func pullError(p pod, c containerStatus, warnings []event) string {
	message := c.State.Waiting.Message
	if c.State.Waiting.Reason == "ErrImagePull" || strings.Contains(message, "ErrImagePull") {
		return message
	}
	var latest time.Time
	for _, e := range warnings {
		if e.Subject.UID == p.Metadata.UID && strings.HasPrefix(e.Message, fmt.Sprintf("Failed to pull image %q", c.Image)) && !e.Last.Time.Before(latest) {
			message, latest = e.Message, e.Last.Time
		}
	}
	return message
}

func (g *prognosis) workloadOmens(s snapshot) (omens []omen) {
	// A paused Deployment still scales.
	if status := s.Status; s.Spec.Paused && (status.UpdatedReplicas < status.Replicas || status.Replicas == 0) {
		found := paused
		found.text += "; set spec.paused to false"
		omens = append(omens, omen{found, found.key, settling})
	}
	message, patience := s.refusal.message, lasting
	switch {
	case s.kind != "Deployment" && s.busy():
		// The refusal is only an event, which may be of an earlier revision.
		return omens
	case neverAdmitted.MatchString(message), exceedsWholeQuota(message):
		patience = settling
	case !notAdmitted.MatchString(message), s.busy():
		return omens
	}
	if g.isStale(s.refusal.at) {
		patience = nextTry
	}
	found := s.refusal.problem()
	return append(omens, omen{found, found.key, patience})
}

// busy reports whether a pod is stopping, which frees its share of a quota, or starting, which lets another stop.
func (s snapshot) busy() bool {
	return s.stopping || s.Status.ReadyReplicas > s.Status.AvailableReplicas || s.Status.NumberReady > s.Status.NumberAvailable ||
		slices.ContainsFunc(s.unready(), func(p pod) bool { return !p.finished() })
}

// exceedsWholeQuota reports whether a pod was refused by a quota that it would not fit even alone.
func exceedsWholeQuota(message string) bool {
	match := overQuota.FindStringSubmatch(message)
	if match == nil {
		return false
	}
	limits := quantities(match[2])
	for name, requested := range quantities(match[1]) {
		if limit, limited := limits[name]; limited && requested.Cmp(limit) > 0 {
			return true
		}
	}
	return false
}

// quantities reads a list such as "limits.cpu=2,pods=1".
func quantities(list string) map[string]resource.Quantity {
	found := map[string]resource.Quantity{}
	for item := range strings.SplitSeq(list, ",") {
		name, text, _ := strings.Cut(item, "=")
		if quantity, err := resource.ParseQuantity(text); err == nil {
			found[name] = quantity
		}
	}
	return found
}
