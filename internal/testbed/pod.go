package testbed

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// pod holds the few fields of a Pod that the kubelet needs. The full API types
// would add much to every test binary's build.
type pod struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     podSpec           `json:"spec"`
	Status   podStatus         `json:"status"`
}

type podSpec struct {
	RestartPolicy  string      `json:"restartPolicy"`
	InitContainers []container `json:"initContainers"`
	Containers     []container `json:"containers"`
}

type container struct {
	Name          string   `json:"name"`
	Image         string   `json:"image"`
	Args          []string `json:"args"`
	RestartPolicy string   `json:"restartPolicy"`
}

// podStatus has no pod IP, so that nothing is tempted to dial one.
type podStatus struct {
	Phase          string            `json:"phase"`
	StartTime      string            `json:"startTime"`
	Conditions     []podCondition    `json:"conditions"`
	InitContainers []containerStatus `json:"initContainerStatuses"`
	Containers     []containerStatus `json:"containerStatuses"`
}

type podCondition struct {
	Type               string `json:"type"`
	Status             string `json:"status"`
	LastTransitionTime string `json:"lastTransitionTime,omitempty"`
}

type containerStatus struct {
	Name         string         `json:"name"`
	Image        string         `json:"image"`
	Ready        bool           `json:"ready"`
	Started      bool           `json:"started"`
	RestartCount int            `json:"restartCount"`
	State        containerState `json:"state"`
	LastState    containerState `json:"lastState"`
}

type containerState struct {
	Waiting    *waiting    `json:"waiting,omitempty"`
	Running    *running    `json:"running,omitempty"`
	Terminated *terminated `json:"terminated,omitempty"`
}

type waiting struct {
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
}

type running struct {
	StartedAt string `json:"startedAt"`
}

type terminated struct {
	ExitCode   int    `json:"exitCode"`
	Reason     string `json:"reason"`
	StartedAt  string `json:"startedAt"`
	FinishedAt string `json:"finishedAt"`
}

func (s podStatus) containers() []containerStatus {
	return slices.Concat(s.InitContainers, s.Containers)
}

// container returns the zero status for a container not yet reported on.
func (s podStatus) container(name string) containerStatus {
	for _, c := range s.containers() {
		if c.Name == name {
			return c
		}
	}
	return containerStatus{}
}

func (c containerStatus) waitingFor() string {
	if c.State.Waiting == nil {
		return ""
	}
	return c.State.Waiting.Reason
}

func (c containerStatus) unready() bool { return !c.Ready }
func (c containerStatus) unpulled() bool {
	return c.waitingFor() == imagePullBackOff || c.waitingFor() == invalidImageName
}
func (c containerStatus) unfinished() bool {
	return c.State.Terminated == nil
}

func (c containerStatus) failed() bool {
	return c.State.Terminated != nil && c.State.Terminated.ExitCode != 0
}
