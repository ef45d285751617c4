package awsserver

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

type difference struct{ path, expected, actual string }

// drift is what the latest detection found of one resource.
type drift struct {
	status string
	member element
}

type detection struct {
	stack   *stack
	started time.Time
	drifts  []drift
	drifted int
	polled  bool
}

// Drift changes a property, such as /VersioningConfiguration/Status, behind the stack's back. An
// update of that property undoes it. It panics if there is no such resource.
func (s *Server) Drift(stack, logicalID, propertyPath, expected, actual string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	st := s.named(stack)
	if st == nil || st.resources[logicalID].Type == "" {
		panic("awsserver: no resource " + logicalID + " in a stack " + stack)
	}
	others := slices.DeleteFunc(st.differences[logicalID], func(d difference) bool { return d.path == propertyPath })
	if expected != actual {
		others = append(others, difference{propertyPath, expected, actual})
	}
	st.differences[logicalID] = others
}

func (st *stack) overwriteDrift(c change) {
	st.differences[c.id] = slices.DeleteFunc(st.differences[c.id], func(d difference) bool {
		property, _, _ := strings.Cut(strings.TrimPrefix(d.path, "/"), "/")
		return c.replaces() || slices.Contains(differing(c.before.Properties, c.after.Properties), property)
	})
}

func (s *Server) detectStackDrift(r request) (element, *refusal) {
	st := s.find(r)
	if st == nil {
		return "", noStack(r)
	}
	if !slices.Contains(updatable, st.status) && st.status != "UPDATE_ROLLBACK_FAILED" {
		return "", invalid("Drift detection is not available for stack [%s] in status %s", st.name, st.status)
	}
	found := &detection{stack: st, started: time.Now()}
	for _, id := range sortedKeys(st.resources) {
		status := "IN_SYNC"
		var differences []element
		for _, d := range st.differences[id] {
			differences = append(differences, member(text("PropertyPath", d.path), textOrEmpty("ExpectedValue", d.expected),
				textOrEmpty("ActualValue", d.actual), text("DifferenceType", "NOT_EQUAL")))
		}
		if differences != nil {
			status = "MODIFIED"
			found.drifted++
		}
		found.drifts = append(found.drifts, drift{status, member(text("StackId", st.id), st.resources[id].fields(id),
			text("StackResourceDriftStatus", status), moment("Timestamp", found.started), group("PropertyDifferences", differences...))})
	}
	id := newID()
	s.detections[id] = found
	return text("StackDriftDetectionId", id), nil
}

// describeDetection finishes a detection at the second poll. Only then are its results listed.
func (s *Server) describeDetection(r request) (element, *refusal) {
	id := r.Get("StackDriftDetectionId")
	found := s.detections[id]
	if found == nil || !found.stack.visibleTo(r) {
		return "", invalid("Drift detection with id %s does not exist", id)
	}
	fields := text("StackId", found.stack.id) + text("StackDriftDetectionId", id) + moment("Timestamp", found.started)
	if !found.polled {
		found.polled = true
		return fields + text("DetectionStatus", "DETECTION_IN_PROGRESS"), nil
	}
	found.stack.drifts = found.drifts
	status := "IN_SYNC"
	if found.drifted > 0 {
		status = "DRIFTED"
	}
	return fields + text("DetectionStatus", "DETECTION_COMPLETE") + text("StackDriftStatus", status) +
		text("DriftedStackResourceCount", strconv.Itoa(found.drifted)), nil
}

func (s *Server) describeDrifts(r request) (element, *refusal) {
	st, filters := s.find(r), r.list("StackResourceDriftStatusFilters")
	if st == nil {
		return "", noStack(r)
	}
	var members []element
	for _, d := range st.drifts {
		if filters == nil || slices.Contains(filters, d.status) {
			members = append(members, d.member)
		}
	}
	return r.page("StackResourceDrifts", members)
}
