package rollout

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/testbed"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

// site is a namespace of the real API server.
type site struct {
	t       *testing.T
	cluster *testbed.Cluster
	client  *cluster.Client
	undoing bool
	// onLog is told each line of the log.
	onLog func(line string)

	mu  sync.Mutex
	log strings.Builder
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{t: t, cluster: testbed.Kubernetes(t), onLog: func(string) {}}
	s.connect(s.cluster.Config, s.cluster.Namespace(t))
	return s
}

func (s *site) connect(config *rest.Config, namespace string) {
	var err error
	if s.client, err = cluster.New(config, namespace, s.logf); err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) logf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprintf(&s.log, format+"\n", args...)
	s.onLog(fmt.Sprintf(format, args...))
}

func (s *site) kubectl(args ...string) string {
	return s.cluster.Kubectl(s.t, append([]string{"--namespace", s.client.Namespace}, args...)...)
}

// apply creates or changes a workload. Further keys of its spec each end with a comma.
func (s *site) apply(kind, name, image, more string) *manifest.Object {
	s.t.Helper()
	text := "{apiVersion: apps/v1, kind: %[1]s, metadata: {name: %[2]s}, spec: {%[4]s selector: {matchLabels: {app: %[2]s}}," +
		" template: {metadata: {labels: {app: %[2]s, harness.io/release-name: web}}, spec: {containers: [{name: c, image: %[3]q}]}}}}"
	if kind == job {
		text = "{apiVersion: batch/v1, kind: %s, metadata: {name: %s}, spec: {%[4]s template: {spec: {restartPolicy: Never, containers: [{name: c, image: %[3]q}]}}}}"
	}
	o := &manifest.Object{Object: decode[map[string]any](s.t, fmt.Sprintf(text, kind, name, image, more))}
	o.SetNamespace(s.client.Namespace)
	live, err := s.client.Apply(s.t.Context(), o)
	if err != nil || !Knows(live) {
		s.t.Fatalf("applying %s: %v", name, err)
	}
	return live
}

func (s *site) wait(ctx context.Context, workloads ...*manifest.Object) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return Wait(ctx, s.client, workloads, Options{Logf: s.logf, Release: "web", Undoing: s.undoing})
}

func (s *site) succeeds(workloads ...*manifest.Object) {
	s.t.Helper()
	if err := s.wait(s.t.Context(), workloads...); err != nil {
		s.t.Fatalf("%v\nlog:\n%s", err, &s.log)
	}
}

// fails requires an error that comes before the time is up.
func (s *site) fails(pattern string, workloads ...*manifest.Object) {
	s.t.Helper()
	err := s.wait(s.t.Context(), workloads...)
	if err == nil || step.FailureOf(err).Class != step.Unknown || !regexp.MustCompile(pattern).MatchString(err.Error()) {
		s.t.Fatalf("got %v\nwant %s\nlog:\n%s", err, pattern, &s.log)
	}
}

func (s *site) logged(text string) {
	s.t.Helper()
	if !strings.Contains(s.log.String(), text) {
		s.t.Errorf("the log lacks %q:\n%s", text, &s.log)
	}
}

func TestEachKindFailsEarlyAndGoesBack(t *testing.T) {
	for _, tc := range []struct{ kind, image, want string }{
		{"Deployment", "web:missing", `^Deployment web: ImagePullBackOff in container c of pod \S+: Failed to pull image "web:missing": .*not found \(.*\)$`},
		{"DaemonSet", "web: 2", `^DaemonSet web: InvalidImageName in container c of pod .*\)$`},
		{"StatefulSet", "web:crash", `^StatefulSet web: CrashLoopBackOff in container c of pod web-0: exit code 1 \(Error\), after \d+ restarts .*\n` +
			`The log of container c of pod web-0 ends, at its last exit:\n  line 11 of the previous run\n(.*\n){18}  line 30 of the previous run$`},
	} {
		t.Run(tc.kind, func(t *testing.T) {
			s := newSite(t)
			s.succeeds(s.apply(tc.kind, "web", "web:1", ""))
			s.fails(tc.want, s.apply(tc.kind, "web", tc.image, ""))
			s.undoing = true
			s.succeeds(s.apply(tc.kind, "web", "web:1", ""))
			if images := s.kubectl("get", "pods", "-o", "jsonpath={.items[?(@.status.containerStatuses[0].ready==true)].spec.containers[0].image}"); images != "web:1" {
				t.Errorf("the ready pods run %q", images)
			}
		})
	}
}

func TestAFewRestartsAreForgiven(t *testing.T) {
	s := newSite(t)
	s.succeeds(s.apply("Deployment", "web", "web:flaky", ""))
	s.logged("CrashLoopBackOff")
}

func TestPausedDeployment(t *testing.T) {
	s := newSite(t)
	s.succeeds(s.apply("Deployment", "web", "web:1", ""))
	s.succeeds(s.apply("Deployment", "web", "web:1", "paused: true, replicas: 2,"))
	s.fails("it is paused", s.apply("Deployment", "web", "web:2", "paused: true, replicas: 2,"))
}

func TestQuota(t *testing.T) {
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet", job} {
		t.Run(kind, func(t *testing.T) {
			s := newSite(t)
			s.kubectl("create", "quota", "none", "--hard=pods=0")
			s.kubectl("wait", "quota/none", "--for=jsonpath={.status.used.pods}=0")
			s.fails("its pods are refused: .*exceeded quota: none", s.apply(kind, "web", "web:1", ""))
		})
	}
}

func TestAWaitThatIsStoppedQuotesTheLog(t *testing.T) {
	s := newSite(t)
	slow := s.apply("Deployment", "web", "web:slow", "")
	s.kubectl("wait", "deployment/web", "--for=jsonpath={.status.replicas}=1")
	s.kubectl("wait", "pods", "--all", "--for=jsonpath={.status.phase}=Running")
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	failure := step.FailureOf(s.wait(ctx, slow))
	if failure == nil || failure.Class != step.Timeout || !strings.Contains(failure.Message, "is not ready") || !strings.HasSuffix(failure.Message, "line 30 of the present run") {
		t.Errorf("got %+v", failure)
	}
}

func TestAnAccountThatMayNotReadLogs(t *testing.T) {
	s := newSite(t)
	failing := s.apply(job, "migrate", "db:crash", "backoffLimit: 0,")
	s.kubectl("create", "role", "watcher", "--verb=list,watch", "--resource=jobs,pods")
	s.kubectl("create", "rolebinding", "watcher", "--role=watcher", "--user=watcher")
	s.cluster.AwaitBinding(t, "watcher", s.client.Namespace, "pods")
	s.cluster.Config.Impersonate.UserName = "watcher"
	s.connect(s.cluster.Config, s.client.Namespace)
	s.fails("exit code 1 .*BackoffLimitExceeded: .*limit$", failing)
	s.logged("Warning: cannot read the log of pod migrate-")
}

func TestJobs(t *testing.T) {
	t.Parallel()
	t.Run("complete", func(t *testing.T) {
		s := newSite(t)
		s.succeeds(s.apply(job, "migrate", "db:1", "completions: 2,"))
		s.logged("Job migrate is complete: 2 of 2 succeeded")
	})
	t.Run("failed", func(t *testing.T) {
		s := newSite(t)
		s.fails(`(?s)^Job migrate: Error in container c of pod \S+: exit code 1 .*BackoffLimitExceeded.*line 30 of the present run$`, s.apply(job, "migrate", "db:crash", "backoffLimit: 0,"))
	})
	t.Run("out of time", func(t *testing.T) {
		s := newSite(t)
		s.fails("DeadlineExceeded", s.apply(job, "migrate", "db:slow", "activeDeadlineSeconds: 1,"))
	})
	t.Run("without an image", func(t *testing.T) {
		s := newSite(t)
		s.fails("ImagePullBackOff.*not found", s.apply(job, "migrate", "db:missing", ""))
	})
	t.Run("suspended", func(t *testing.T) {
		s := newSite(t)
		s.succeeds(s.apply(job, "migrate", "db:crash", "suspend: true,"))
		s.logged("Job migrate is suspended, so it is not waited for")
	})
	t.Run("deleted", func(t *testing.T) {
		s := newSite(t)
		slow := s.apply(job, "migrate", "db:slow", "")
		s.onLog = func(string) { _ = s.client.Delete(t.Context(), slow) }
		s.fails("^Job migrate was deleted before it ended", slow)
	})
	t.Run("removed as it ends", func(t *testing.T) {
		s := newSite(t)
		good := s.apply(job, "good", "db:1", "ttlSecondsAfterFinished: 0,")
		s.succeeds(good)
		broken := s.apply(job, "broken", "db:crash", "ttlSecondsAfterFinished: 0, backoffLimit: 0,")
		s.fails("BackoffLimitExceeded", broken)

		// A wait that is picked up later has only the events, and in the end not even those.
		s.kubectl("wait", "jobs", "--all", "--for=delete")
		s.succeeds(good)
		s.fails("BackoffLimitExceeded", broken)
		s.kubectl("delete", "events", "--all")
		s.fails("Job good is gone, and nothing says how it ended", good)
	})
}
