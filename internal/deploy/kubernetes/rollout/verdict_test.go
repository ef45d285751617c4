package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var start = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

const never = time.Duration(-1)

// failsAfter returns how long a state of affairs must stand before it dooms the rollout.
func failsAfter(s snapshot, undoing bool) (time.Duration, string) {
	g := newPrognosis(start, undoing)
	for passed := time.Duration(0); passed < time.Hour; passed += time.Second {
		if doom, doomed := g.verdict(s, start.Add(passed), false, false); doomed {
			return passed, doom.text
		}
	}
	return never, ""
}

func waitingPod(reason, message string) string {
	return fmt.Sprintf("metadata: {name: p, creationTimestamp: %s, labels: {controller-revision-hash: new, pod-template-generation: '2'}}\n"+
		"status: {containerStatuses: [{name: c, image: 'acme/forbidden:1', state: {waiting: {reason: %s, message: %q}}}]}", start.Format(time.RFC3339), reason, message)
}

func TestContainersThatCannotStart(t *testing.T) {
	const backOff = `Back-off pulling image "acme/forbidden:1"`
	for _, tc := range []struct {
		reason, message string
		want            time.Duration
	}{
		{"InvalidImageName", "invalid reference format", 0},
		{"ErrImageNeverPull", "not present with pull policy of Never", 0},
		{"ErrImagePull", "rpc error: code = NotFound desc = failed to pull and unpack image", 0},
		{"ErrImagePull", "manifest for acme/forbidden:1 not found: manifest unknown", 0},
		{"ImagePullBackOff", backOff + ": ErrImagePull: failed to resolve reference: acme/forbidden:1: not found", 0},
		{"ErrImagePull", "pull access denied, repository does not exist or may require authorization", lasting},
		{"ErrImagePull", "failed to authorize: 401 Unauthorized", lasting},
		{"ErrImagePull", "dial tcp: lookup registry.test: no such host", never},
		{"ErrImagePull", "429 Too Many Requests", never},
		{"ImagePullBackOff", backOff, never},
		{"CreateContainerConfigError", `secret "db" not found`, lasting},
		{"ContainerCreating", "", never},
		{"CrashLoopBackOff", "", never},
	} {
		if got, _ := failsAfter(snapshotOf(t, "Deployment", "{}", waitingPod(tc.reason, tc.message)), false); got != tc.want {
			t.Errorf("%s: %s: fails after %v, want %v", tc.reason, tc.message, got, tc.want)
		}
	}
}

func TestOnlyThePresentRevisionCounts(t *testing.T) {
	pod := waitingPod("InvalidImageName", "")
	const daemons = "metadata: {annotations: {deprecated.daemonset.template.generation: '%d'}}"
	for _, tc := range []struct {
		name, kind, workload string
		undoing              bool
		want                 time.Duration
	}{
		{"its own", "StatefulSet", "status: {updateRevision: new}", true, 0},
		{"the failed release's", "StatefulSet", "status: {updateRevision: good}", true, never},
		{"one that blocks the update", "StatefulSet", "status: {updateRevision: newer}", false, settling},
		{"one that will be replaced", "StatefulSet", "spec: {podManagementPolicy: Parallel}\nstatus: {updateRevision: newer}", false, never},
		{"before the controller has looked", "StatefulSet", "metadata: {generation: 2}\nstatus: {updateRevision: new}", true, never},
		{"its own", "DaemonSet", fmt.Sprintf(daemons, 2), false, 0},
		{"the failed release's", "DaemonSet", fmt.Sprintf(daemons, 3), true, never},
	} {
		if got, _ := failsAfter(snapshotOf(t, tc.kind, tc.workload, pod), tc.undoing); got != tc.want {
			t.Errorf("%s, %s: fails after %v, want %v", tc.kind, tc.name, got, tc.want)
		}
	}
}

func TestAnImageMayHaveBeenPushedSinceAnOldPodLastTried(t *testing.T) {
	s := snapshotOf(t, "Deployment", "{}", waitingPod("ErrImagePull", "manifest unknown"))
	s.pods[0].Metadata.CreationTimestamp = metav1.NewTime(start.Add(-time.Hour))
	if got, _ := failsAfter(s, false); got != nextTry {
		t.Errorf("fails after %v", got)
	}
}

func TestWhatPassesStartsTheClockAgain(t *testing.T) {
	g := newPrognosis(start, false)
	broken, mended := snapshotOf(t, "Deployment", "{}", waitingPod("CreateContainerConfigError", "")), snapshotOf(t, "Deployment", "{}")
	for i, s := range []snapshot{broken, mended, broken, broken} {
		if _, doomed := g.verdict(s, start.Add(time.Duration(i)*lasting), false, false); doomed != (i == 3) {
			t.Errorf("look %d: doomed = %v", i, doomed)
		}
	}
}

func TestCrashLoop(t *testing.T) {
	for _, tc := range []struct {
		name, kind string
		// The restarts begin at first, and another workload is starting until they come to awaited.
		first, awaited, want int
	}{
		{"a new pod", "Deployment", 0, 0, 4},
		{"a pod with a past", "Deployment", 50, 0, 54},
		{"while its database starts", "Deployment", 0, 7, 7},
		{"a Job, which has its own limit", job, 0, 0, 100},
	} {
		g, restarts := newPrognosis(start, false), tc.first
		for ; restarts < 100; restarts++ {
			s := snapshotOf(t, tc.kind, "{}", waitingPod("CrashLoopBackOff", ""))
			s.pods[0].Status.Containers[0].Restarts = restarts
			if _, doomed := g.verdict(s, start, false, restarts < tc.awaited); doomed {
				break
			}
		}
		if restarts != tc.want {
			t.Errorf("%s: fails at %d restarts, want %d", tc.name, restarts, tc.want)
		}
	}
}

func TestRefusedPods(t *testing.T) {
	const (
		full     = `pods "p" is forbidden: exceeded quota: q, requested: limits.cpu=500m,pods=1, used: limits.cpu=2,pods=4, limited: limits.cpu=2,pods=4`
		insecure = `pods "p" is forbidden: violates PodSecurity "restricted:latest"`
	)
	starting := []string{waitingPod("ContainerCreating", "")}
	for _, tc := range []struct {
		kind, message string
		pods          []string
		want          time.Duration
	}{
		{"Deployment", strings.Replace(full, "500m", "2500m", 1), starting, settling},
		{"Deployment", full, nil, lasting},
		{"Deployment", full, starting, never},
		{"Deployment", insecure, nil, settling},
		{"StatefulSet", insecure, starting, never},
		{"Deployment", `pods "p" is forbidden: failed quota: q: must specify limits.cpu for: c`, nil, settling},
		{"Deployment", `pods "p" is forbidden: error looking up service account ns/web: serviceaccount "web" not found`, nil, lasting},
		{"Deployment", `Internal error occurred: failed calling webhook "mesh": connection refused`, nil, never},
	} {
		s := snapshotOf(t, tc.kind, "{}", tc.pods...)
		s.refusal = refusal{tc.message, start}
		if got, text := failsAfter(s, false); got != tc.want || got != never && !strings.Contains(text, tc.message) {
			t.Errorf("%s: %s: fails after %v with %q, want %v", tc.kind, tc.message, got, text, tc.want)
		}
	}
}

func TestSlownessIsNoVerdict(t *testing.T) {
	for name, s := range map[string]snapshot{
		"waiting for a node":   snapshotOf(t, "Deployment", "{}", "status: {conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]}"),
		"paused while scaling": snapshotOf(t, "Deployment", "spec: {paused: true, replicas: 3}\nstatus: {replicas: 2, updatedReplicas: 2}"),
	} {
		if got, text := failsAfter(s, false); got != never {
			t.Errorf("%s: fails after %v: %s", name, got, text)
		}
	}
}

func TestQuoteCutsNoLine(t *testing.T) {
	got := quote(witness{pod: "p", container: "c"}, []string{"\x1b[31mred\x1b[0m\a\tend", strings.Repeat("x", longestLine+1)})
	if want := "\nThe log of container c of pod p ends:\n  red\tend\n  [a line of 501 bytes]"; got != want {
		t.Errorf("got %q", got)
	}
}
