package awsserver

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// execution is a change set being applied to its stack. Each phase names the one that follows it.
type execution struct {
	*stack
	set      *changeSet
	creating bool
	previous definition
	// writes are the changes other than removals, which wait for the clean-up.
	writes []change
}

func (st *stack) execute(set *changeSet) {
	e := &execution{stack: st, set: set, creating: st.status == "REVIEW_IN_PROGRESS", previous: st.definition}
	e.writes = slices.DeleteFunc(slices.Clone(set.changes), func(c change) bool { return c.action == "Remove" })
	set.execution = "EXECUTE_IN_PROGRESS"
	st.definition, st.changeSets, st.updated, st.next = set.wanted, map[string]*changeSet{set.name: set}, time.Now(), e.start
	if e.creating {
		st.enter("CREATE_IN_PROGRESS", userInitiated)
	} else {
		st.enter("UPDATE_IN_PROGRESS", userInitiated)
	}
}

func (e *execution) start() {
	for _, c := range e.writes {
		reason := ""
		if c.replaces() {
			reason = "Requested update requires the creation of a new physical resource; hence creating one."
		}
		e.put(c.id, c.after, c.verb()+"_IN_PROGRESS", reason)
	}
	e.next = e.apply
}

func (e *execution) fails(c change) bool {
	return c.after.fault() == "create" || c.after.fault() == "rollback" && !e.creating
}

func handlerFailure(id, doing string) string {
	return fmt.Sprintf("Resource handler returned message: \"%s could not be %s\" (HandlerErrorCode: GeneralServiceException)", id, doing)
}

func failedTo(verb string, ids []string) string {
	return fmt.Sprintf("The following resource(s) failed to %s: [%s]. ", verb, strings.Join(ids, ", "))
}

func (e *execution) apply() {
	if slices.ContainsFunc(e.writes, e.fails) {
		e.fail()
		return
	}
	for _, c := range e.writes {
		e.put(c.id, c.after, c.verb()+"_COMPLETE", "")
		e.overwriteDrift(c)
	}
	e.outputs = e.set.outputs
	if e.creating {
		e.set.execution = "EXECUTE_COMPLETE"
		e.enter("CREATE_COMPLETE", "")
		return
	}
	e.enter("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", "")
	e.next = e.cleanUp
}

// cleanUp lets go of what it cannot delete, and the update still succeeds.
func (e *execution) cleanUp() {
	reason := ""
	for _, c := range e.set.changes {
		gone := true
		if c.action == "Remove" {
			gone = e.remove(c.id)
			delete(e.resources, c.id)
		} else if c.replaces() {
			gone = e.discard(c.id, c.before, c.after.UpdateReplacePolicy == "Retain")
		}
		if !gone {
			reason = "Update successful. One or more resources could not be deleted."
		}
	}
	e.set.execution = "EXECUTE_COMPLETE"
	e.enter("UPDATE_COMPLETE", reason)
}

func (e *execution) fail() {
	failed := map[string][]string{}
	for _, c := range e.writes {
		if e.fails(c) {
			e.put(c.id, c.after, c.verb()+"_FAILED", handlerFailure(c.id, strings.ToLower(c.verb())+"d"))
		}
		failed[c.verb()] = append(failed[c.verb()], c.id)
	}
	cancelled := map[string]string{"CREATE": "Resource creation cancelled", "UPDATE": "Resource update cancelled"}
	for _, c := range e.writes {
		if !e.fails(c) {
			e.put(c.id, c.after, c.verb()+"_FAILED", cancelled[c.verb()])
		}
	}
	reason := ""
	for _, verb := range sortedKeys(failed) {
		reason += failedTo(strings.ToLower(verb), failed[verb])
	}
	e.set.execution = "EXECUTE_FAILED"
	if e.creating {
		e.enter("ROLLBACK_IN_PROGRESS", reason+"Rollback requested by user.")
		e.next = func() { e.removeAll(nil, "ROLLBACK_COMPLETE", "ROLLBACK_FAILED") }
		return
	}
	e.definition = e.previous
	e.enter("UPDATE_ROLLBACK_IN_PROGRESS", reason)
	e.next, e.resume = func() { e.rollBack(nil) }, e.rollBack
}

func (e *execution) rollBack(skipped []string) {
	var stuck []string
	for _, c := range e.writes {
		restored := c.before
		if c.action == "Add" {
			restored = c.after
		}
		switch {
		case e.resources[c.id].status == "UPDATE_COMPLETE":
		case slices.Contains(skipped, c.id):
			e.put(c.id, restored, "UPDATE_COMPLETE", "Resource skipped during UpdateRollback")
		case c.after.fault() == "rollback":
			e.put(c.id, restored, "UPDATE_FAILED", handlerFailure(c.id, "rolled back"))
			stuck = append(stuck, c.id)
		case c.action == "Modify":
			e.put(c.id, restored, "UPDATE_IN_PROGRESS", "")
			e.put(c.id, restored, "UPDATE_COMPLETE", "")
		}
	}
	if stuck != nil {
		e.enter("UPDATE_ROLLBACK_FAILED", failedTo("update", stuck))
		return
	}
	e.enter("UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS", "")
	for _, c := range e.writes {
		if c.action == "Add" {
			e.remove(c.id)
			delete(e.resources, c.id)
		}
	}
	e.enter("UPDATE_ROLLBACK_COMPLETE", "")
}

func (s *Server) continueUpdateRollback(r request) (element, *refusal) {
	st, skipped := s.find(r), r.list("ResourcesToSkip")
	if st == nil {
		return "", invalid("Stack [%s] does not exist", r.Get("StackName"))
	}
	if repeated, refused := st.repeats(r, "continue"); repeated || refused != nil {
		return "", refused
	}
	if st.status != "UPDATE_ROLLBACK_FAILED" {
		return "", invalid("Stack:%s is in %s state and can not continue its rollback.", st.id, st.status)
	}
	for _, id := range skipped {
		if st.resources[id].status != "UPDATE_FAILED" {
			return "", invalid("Only the resources in UPDATE_FAILED state can be skipped: [%s] is not", id)
		}
	}
	st.begin(r, "continue")
	st.enter("UPDATE_ROLLBACK_IN_PROGRESS", userInitiated)
	st.next = func() { st.next = func() { st.resume(skipped) } }
	return "", nil
}
