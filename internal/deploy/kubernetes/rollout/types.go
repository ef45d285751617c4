package rollout

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// These types hold the few fields that are judged. The full API types would add much to the binary.

type meta struct {
	Name              string                  `json:"name"`
	UID               types.UID               `json:"uid"`
	Generation        int64                   `json:"generation"`
	CreationTimestamp metav1.Time             `json:"creationTimestamp"`
	DeletionTimestamp string                  `json:"deletionTimestamp"`
	Labels            map[string]string       `json:"labels"`
	Annotations       map[string]string       `json:"annotations"`
	OwnerReferences   []metav1.OwnerReference `json:"ownerReferences"`
}

func (m meta) ownedBy(owner meta) bool {
	return slices.ContainsFunc(m.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == owner.UID })
}

type condition struct {
	Type    string      `json:"type"`
	Status  string      `json:"status"`
	Reason  string      `json:"reason"`
	Message string      `json:"message"`
	Since   metav1.Time `json:"lastTransitionTime"`
}

type conditions []condition

// get returns the zero condition for a type that is not reported.
func (cs conditions) get(conditionType string) condition {
	for _, c := range cs {
		if c.Type == conditionType {
			return c
		}
	}
	return condition{}
}

// workload is a Deployment, ReplicaSet, StatefulSet, DaemonSet or Job.
type workload struct {
	Metadata meta `json:"metadata"`
	Spec     struct {
		Replicas                int  `json:"replicas"`
		Paused                  bool `json:"paused"`
		ProgressDeadlineSeconds int  `json:"progressDeadlineSeconds"`
		UpdateStrategy          struct {
			Type          string `json:"type"`
			RollingUpdate struct {
				Partition int `json:"partition"`
			} `json:"rollingUpdate"`
		} `json:"updateStrategy"`
		PodManagementPolicy string `json:"podManagementPolicy"`

		Completions             int  `json:"completions"`
		Suspend                 bool `json:"suspend"`
		TTLSecondsAfterFinished *int `json:"ttlSecondsAfterFinished"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64      `json:"observedGeneration"`
		Conditions         conditions `json:"conditions"`
		Replicas           int        `json:"replicas"`
		UpdatedReplicas    int        `json:"updatedReplicas"`
		ReadyReplicas      int        `json:"readyReplicas"`
		AvailableReplicas  int        `json:"availableReplicas"`
		UpdateRevision     string     `json:"updateRevision"`

		DesiredNumberScheduled int `json:"desiredNumberScheduled"`
		UpdatedNumberScheduled int `json:"updatedNumberScheduled"`
		NumberReady            int `json:"numberReady"`
		NumberAvailable        int `json:"numberAvailable"`
		CurrentNumberScheduled int `json:"currentNumberScheduled"`

		Active    int `json:"active"`
		Succeeded int `json:"succeeded"`
		Failed    int `json:"failed"`
	} `json:"status"`
}

type pod struct {
	Metadata meta `json:"metadata"`
	Status   struct {
		Phase          string            `json:"phase"`
		Reason         string            `json:"reason"`
		Message        string            `json:"message"`
		Conditions     conditions        `json:"conditions"`
		InitContainers []containerStatus `json:"initContainerStatuses"`
		Containers     []containerStatus `json:"containerStatuses"`
	} `json:"status"`
}

type containerStatus struct {
	Name      string         `json:"name"`
	Image     string         `json:"image"`
	Ready     bool           `json:"ready"`
	Restarts  int            `json:"restartCount"`
	State     containerState `json:"state"`
	LastState containerState `json:"lastState"`
}

type containerState struct {
	Waiting    *stateDetail `json:"waiting"`
	Running    *stateDetail `json:"running"`
	Terminated *stateDetail `json:"terminated"`
}

type stateDetail struct {
	Reason   string `json:"reason"`
	Message  string `json:"message"`
	ExitCode int    `json:"exitCode"`
}

type event struct {
	Reason  string      `json:"reason"`
	Message string      `json:"message"`
	Last    metav1.Time `json:"lastTimestamp"`
	Subject struct {
		Kind string    `json:"kind"`
		Name string    `json:"name"`
		UID  types.UID `json:"uid"`
	} `json:"involvedObject"`
}
