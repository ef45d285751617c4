package rollout

import (
	"cmp"
	"fmt"
	"slices"
)

// problem is a reason why a rollout is not getting on.
type problem struct {
	// key is the same for pods with the same trouble, so that it is logged once.
	key  string
	text string
	// witness is the container whose log may say more, if there is one.
	witness witness
}

func (p pod) ready() bool { return p.Status.Conditions.get("Ready").Status == "True" }

func (p pod) finished() bool { return p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed" }

func (p pod) containers() []containerStatus {
	return slices.Concat(p.Status.InitContainers, p.Status.Containers)
}

// problem returns what is wrong with a pod, if it is more than that it has yet to start.
func (p pod) problem() (problem, bool) {
	for _, c := range p.containers() {
		if reason, detail := c.trouble(); reason != "" {
			return p.containerProblem(c, reason, detail), true
		}
	}
	if scheduled := p.Status.Conditions.get("PodScheduled"); scheduled.Status == "False" {
		return p.describe(scheduled.Reason, "", scheduled.Message), true
	}
	if p.Status.Phase == "Failed" && p.Status.Reason != "" {
		return p.describe(p.Status.Reason, "", p.Status.Message), true
	}
	return problem{}, false
}

func (p pod) describe(reason, where, detail string) problem {
	text := fmt.Sprintf("%s in %spod %s", reason, where, p.Metadata.Name)
	if detail != "" {
		text += ": " + detail
	}
	return problem{key: reason + "/" + where, text: text}
}

func (p pod) containerProblem(c containerStatus, reason, detail string) problem {
	found := p.describe(reason, "container "+c.Name+" of ", detail)
	found.witness = p.witnessIn(c)
	return found
}

// witness is a container's log at one of its runs. The zero value is none.
type witness struct {
	pod, container string
	restarts       int
	previous       bool
}

// witnessIn returns none for a container that has never run.
func (p pod) witnessIn(c containerStatus) witness {
	between := c.State.Running == nil && c.State.Terminated == nil
	if between && c.LastState.Terminated == nil {
		return witness{}
	}
	return witness{p.Metadata.Name, c.Name, c.Restarts, between}
}

// runningWitness is a container that runs: if any does so without being ready, the first of those.
func (p pod) runningWitness() (found witness) {
	for _, c := range p.containers() {
		switch {
		case c.State.Running == nil:
		case !c.Ready:
			return p.witnessIn(c)
		case found == witness{}:
			found = p.witnessIn(c)
		}
	}
	return found
}

func (c containerStatus) trouble() (reason, detail string) {
	waiting, ended, previous := c.State.Waiting, c.State.Terminated, c.LastState.Terminated
	switch {
	case ended != nil && ended.ExitCode != 0:
		return cmp.Or(ended.Reason, "Error"), fmt.Sprintf("exit code %d", ended.ExitCode)
	case waiting == nil || waiting.Reason == "ContainerCreating" || waiting.Reason == "PodInitializing":
		return "", ""
	case waiting.Reason == "CrashLoopBackOff" && previous != nil:
		detail = fmt.Sprintf("exit code %d (%s)", previous.ExitCode, previous.Reason)
		// A container that could not start has no log. Any other's message is cut from its log, maybe within a secret.
		if previous.Reason == "StartError" || previous.Reason == "ContainerCannotRun" {
			detail += ": " + previous.Message
		}
		return waiting.Reason, detail
	}
	return waiting.Reason, waiting.Message
}
