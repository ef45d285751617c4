package rollout

import (
	"testing"
	"time"

	"sigs.k8s.io/yaml"
)

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func snapshotOf(t *testing.T, kind, workloadYAML string, podsYAML ...string) snapshot {
	t.Helper()
	s := snapshot{kind: kind, workload: decode[workload](t, workloadYAML)}
	for _, text := range podsYAML {
		s.pods = append(s.pods, decode[pod](t, text))
	}
	return s
}

func TestProgress(t *testing.T) {
	const two = "spec: {replicas: 2}\n"
	for _, tc := range []struct {
		name, kind, workload string
		steady               bool
	}{
		{"done", "Deployment", two + "status: {replicas: 2, updatedReplicas: 2, availableReplicas: 2}", true},
		{"status of the last spec", "Deployment", two + "metadata: {generation: 2}\nstatus: {observedGeneration: 1, replicas: 2, updatedReplicas: 2, availableReplicas: 2}", false},
		{"only old pods available", "Deployment", two + "status: {replicas: 4, updatedReplicas: 2, availableReplicas: 2}", false},
		{"not yet available", "Deployment", two + "status: {replicas: 2, updatedReplicas: 2, availableReplicas: 1}", false},
		{"scaling down", "Deployment", two + "status: {replicas: 3, updatedReplicas: 3, availableReplicas: 3}", false},
		{"scaled to zero", "Deployment", "spec: {replicas: 0}", true},
		{"done", "StatefulSet", two + "status: {replicas: 2, updatedReplicas: 2, availableReplicas: 2}", true},
		{"half updated", "StatefulSet", two + "status: {replicas: 2, updatedReplicas: 1, availableReplicas: 2}", false},
		{"partitioned", "StatefulSet", "spec: {replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}}\nstatus: {replicas: 2, updatedReplicas: 1, availableReplicas: 2}", true},
		{"updated on delete", "StatefulSet", "spec: {replicas: 2, updateStrategy: {type: OnDelete}}\nstatus: {replicas: 2, availableReplicas: 2}", true},
		{"done", "DaemonSet", "status: {desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable: 3}", true},
		{"one node behind", "DaemonSet", "status: {desiredNumberScheduled: 3, updatedNumberScheduled: 2, numberAvailable: 3}", false},
	} {
		t.Run(tc.kind+"/"+tc.name, func(t *testing.T) {
			if text, steady := snapshotOf(t, tc.kind, tc.workload).progress(); steady != tc.steady {
				t.Errorf("steady = %v at %q", steady, text)
			}
		})
	}
}

func TestStalled(t *testing.T) {
	const (
		spec     = "spec: {replicas: 1, progressDeadlineSeconds: 10}\n"
		exceeded = "status: {conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]}"
	)
	unready := []string{"{}"}
	for _, tc := range []struct {
		name, workload string
		pods           []string
		idle           time.Duration
		want           bool
	}{
		{"deadline exceeded", spec + exceeded, nil, 10 * time.Second, true},
		{"condition of the last spec", spec + "metadata: {generation: 2}\n" + exceeded, unready, time.Hour, false},
		{"condition that outlasts its rollout", spec + exceeded, unready, time.Second, false},
		{"condition that never comes", spec, unready, 10 * time.Second, true},
		{"pods refused", spec + "status: {conditions: [{type: ReplicaFailure, status: 'True'}]}", nil, time.Minute, true},
		{"controller behind its pods", spec, []string{"status: {conditions: [{type: Ready, status: 'True'}]}"}, time.Minute, false},
		{"no deadline", "{}", unready, time.Hour, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := snapshotOf(t, "Deployment", tc.workload, tc.pods...).stalled(tc.idle); got != tc.want {
				t.Errorf("stalled = %v", got)
			}
		})
	}
}

func TestPodProblem(t *testing.T) {
	for status, want := range map[string]string{
		"containerStatuses: [{name: c, state: {waiting: {reason: ContainerCreating}}}]":                                                             "",
		"initContainerStatuses: [{name: c, state: {terminated: {reason: Completed}}}]":                                                              "",
		"containerStatuses: [{name: c, state: {waiting: {reason: ImagePullBackOff, message: no such image}}}]":                                      "ImagePullBackOff in container c of pod p: no such image",
		"initContainerStatuses: [{name: c, state: {terminated: {reason: Error, exitCode: 3}}}]":                                                     "Error in container c of pod p: exit code 3",
		"conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: no room}]":                                              "Unschedulable in pod p: no room",
		"phase: Failed, reason: Evicted, message: disk full":                                                                                        "Evicted in pod p: disk full",
		"containerStatuses: [{name: c, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {reason: OOMKilled, exitCode: 137}}}]": "CrashLoopBackOff in container c of pod p: exit code 137 (OOMKilled)",
	} {
		if got, _ := decode[pod](t, "{metadata: {name: p}, status: {"+status+"}}").problem(); got.text != want {
			t.Errorf("%s: got %q, want %q", status, got.text, want)
		}
	}
}

func TestOnlyUnreadyPodsOfTheFailedReleaseAreStuck(t *testing.T) {
	s := snapshotOf(t, "StatefulSet", "status: {updateRevision: good}",
		"metadata: {name: stuck, labels: {harness.io/release-name: web, controller-revision-hash: bad}}",
		"metadata: {name: starting, labels: {harness.io/release-name: web, controller-revision-hash: good}}",
		"metadata: {name: foreign, labels: {controller-revision-hash: older}}",
		"metadata: {name: serving, labels: {harness.io/release-name: web, controller-revision-hash: bad}}\nstatus: {conditions: [{type: Ready, status: 'True'}]}")
	if stuck := s.stuckPods("web"); len(stuck) != 1 || stuck[0].Metadata.Name != "stuck" {
		t.Errorf("stuck = %+v", stuck)
	}
	if stuck := s.stuckPods("", "bad", "good"); len(stuck) != 1 || stuck[0].Metadata.Name != "stuck" {
		t.Errorf("by revision, stuck = %+v", stuck)
	}
}
