package testbed

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	imagePullBackOff = "ImagePullBackOff"
	invalidImageName = "InvalidImageName"
	crashLoopBackOff = "CrashLoopBackOff"
	podInitializing  = "PodInitializing"

	restartDelay = time.Second
)

// nextStatus applies the rules documented on Cluster. It returns p.Status
// unchanged when there is nothing new to report.
func (p pod) nextStatus(now time.Time) podStatus {
	if p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed" {
		return p.Status
	}
	next := podStatus{StartTime: p.Status.StartTime, Conditions: slices.Clone(p.Status.Conditions)}
	if next.StartTime == "" {
		next.StartTime = timestamp(now)
	}

	restarts := p.Spec.RestartPolicy == "Always"
	initialized := true
	report := func(c container, completes bool) containerStatus {
		if !initialized {
			return containerStatus{Name: c.Name, Image: c.Image, State: containerState{Waiting: &waiting{Reason: podInitializing}}}
		}
		return judge(c, p.Status.container(c.Name), completes, restarts, now)
	}
	for _, c := range p.Spec.InitContainers {
		sidecar := c.RestartPolicy == "Always"
		status := report(c, !sidecar)
		if !sidecar {
			status.Ready = !status.unfinished() && !status.failed()
		}
		initialized = status.Ready || sidecar && status.Started
		next.InitContainers = append(next.InitContainers, status)
	}
	for _, c := range p.Spec.Containers {
		next.Containers = append(next.Containers, report(c, !restarts))
	}

	next.Phase = next.phase(initialized)
	ready := !slices.ContainsFunc(next.containers(), containerStatus.unready)
	next.setCondition("Initialized", initialized, now)
	next.setCondition("ContainersReady", ready, now)
	next.setCondition("Ready", ready, now)
	return next
}

// judge decides the status of a container that completes (exits when its work
// is done) or not, in a pod that restarts failed containers or not.
func judge(c container, last containerStatus, completes, restarts bool, now time.Time) containerStatus {
	if last.Image == c.Image && last.waitingFor() != podInitializing && !restartDue(last, now) {
		return last
	}
	status := containerStatus{Name: c.Name, Image: c.Image, RestartCount: last.RestartCount}
	at := timestamp(now)
	crash := &terminated{ExitCode: 1, Reason: "Error", StartedAt: at, FinishedAt: at}
	crashes, slow := strings.Contains(c.Image, "crash"), strings.Contains(c.Image, "slow")
	crashes = crashes || strings.Contains(c.Image, "flaky") && last.RestartCount < 2
	switch {
	case strings.Contains(c.Image, " "):
		status.State.Waiting = &waiting{invalidImageName, fmt.Sprintf("couldn't parse image name %q: invalid reference format", c.Image)}
	case strings.Contains(c.Image, "bad"), strings.Contains(c.Image, "missing"):
		status.State.Waiting = &waiting{imagePullBackOff, fmt.Sprintf("Back-off pulling image %q", c.Image)}
	case crashes && restarts:
		status.State.Waiting = &waiting{crashLoopBackOff, "back-off restarting failed container=" + c.Name}
		status.LastState.Terminated = crash
		status.RestartCount++
	case crashes:
		status.State.Terminated = crash
	case completes && !slow:
		status.State.Terminated = &terminated{Reason: "Completed", StartedAt: at, FinishedAt: at}
	default:
		status.State.Running = &running{StartedAt: at}
		status.Started, status.Ready = true, !slow
	}
	return status
}

func restartDue(c containerStatus, now time.Time) bool {
	if c.waitingFor() != crashLoopBackOff || c.LastState.Terminated == nil {
		return false
	}
	crashed, err := time.Parse(time.RFC3339, c.LastState.Terminated.FinishedAt)
	return err != nil || now.Sub(crashed) >= restartDelay
}

func (s podStatus) phase(initialized bool) string {
	switch {
	case slices.ContainsFunc(s.InitContainers, containerStatus.failed):
		return "Failed"
	case !initialized || slices.ContainsFunc(s.Containers, containerStatus.unpulled):
		return "Pending"
	case slices.ContainsFunc(s.Containers, containerStatus.unfinished):
		return "Running"
	case slices.ContainsFunc(s.Containers, containerStatus.failed):
		return "Failed"
	default:
		return "Succeeded"
	}
}

func (s *podStatus) setCondition(kind string, holds bool, now time.Time) {
	condition := podCondition{Type: kind, Status: "False", LastTransitionTime: timestamp(now)}
	if holds {
		condition.Status = "True"
	}
	i := slices.IndexFunc(s.Conditions, func(c podCondition) bool { return c.Type == kind })
	if i < 0 {
		s.Conditions = append(s.Conditions, condition)
	} else if s.Conditions[i].Status != condition.Status {
		s.Conditions[i] = condition
	}
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
