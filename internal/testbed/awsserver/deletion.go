package awsserver

import (
	"slices"
	"strings"
	"time"
)

func (s *Server) deleteStack(r request) (element, *refusal) {
	st, retained := s.find(r), r.list("RetainResources")
	if st == nil || !st.live() || st.status == "DELETE_IN_PROGRESS" {
		return "", nil
	}
	if repeated, refused := st.repeats(r, "delete"); repeated || refused != nil {
		return "", refused
	}
	switch {
	case strings.HasPrefix(st.status, "UPDATE_") && st.next != nil:
		return "", invalid("Stack [%s] cannot be deleted while in status %s", st.id, st.status)
	case retained != nil && st.status != "DELETE_FAILED":
		return "", invalid("Invalid operation on stack [%s]. Resources can be retained only when the stack is in the DELETE_FAILED state.", st.id)
	}
	st.begin(r, "delete")
	st.enter("DELETE_IN_PROGRESS", userInitiated)
	st.deleted = time.Now()
	clear(st.changeSets)
	st.next = func() { st.next = func() { st.removeAll(retained, "DELETE_COMPLETE", "DELETE_FAILED") } }
	return "", nil
}

// removeAll empties the stack and leaves it in one of two statuses.
func (st *stack) removeAll(retained []string, complete, failed string) {
	var stuck []string
	for _, id := range sortedKeys(st.resources) {
		if slices.Contains(retained, id) {
			st.discard(id, st.resources[id], true)
			delete(st.resources, id)
		} else if !st.remove(id) {
			stuck = append(stuck, id)
		}
	}
	if stuck != nil {
		st.enter(failed, failedTo("delete", stuck))
		return
	}
	st.enter(complete, "")
}

// remove takes a resource out of the stack as its policy says, and reports whether it could.
func (st *stack) remove(id string) bool {
	r := st.resources[id]
	if !st.discard(id, r, r.fate() == "Retain") {
		r.status, r.reason = "DELETE_FAILED", handlerFailure(id, "deleted")
		st.resources[id] = r
		return false
	}
	delete(st.resources, id)
	delete(st.differences, id)
	return true
}

// discard records the end of a physical resource, which the stack may have replaced already.
func (st *stack) discard(id string, r resource, retain bool) bool {
	if retain {
		st.log(id, r, "DELETE_SKIPPED", "")
		return true
	}
	st.log(id, r, "DELETE_IN_PROGRESS", "")
	if r.fault() == "delete" {
		st.log(id, r, "DELETE_FAILED", handlerFailure(id, "deleted"))
		return false
	}
	st.log(id, r, "DELETE_COMPLETE", "")
	return true
}
