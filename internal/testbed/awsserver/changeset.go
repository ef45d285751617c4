package awsserver

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

type changeSet struct {
	id, name, description, token string
	status, reason, execution    string
	created                      time.Time
	stack                        *stack
	wanted                       definition
	outputs                      map[string]string
	changes                      []change
	// noOp is the reason that the change set fails with, if it changes nothing.
	noOp string
}

var (
	validName    = regexp.MustCompile(`^[a-zA-Z][-a-zA-Z0-9]{0,127}$`)
	validToken   = regexp.MustCompile(`^[a-zA-Z0-9][-a-zA-Z0-9]{0,127}$`)
	updatable    = []string{"CREATE_COMPLETE", "UPDATE_COMPLETE", "UPDATE_ROLLBACK_COMPLETE"}
	noOpWordings = []string{
		"The submitted information didn't contain changes. Submit different information to create a change set.",
		"No updates are to be performed.",
	}
)

func (s *Server) createChangeSet(r request) (element, *refusal) {
	set, refused := s.propose(r)
	if refused != nil {
		return "", refused
	}
	return text("Id", set.id) + text("StackId", set.stack.id), nil
}

func (s *Server) propose(r request) (*changeSet, *refusal) {
	name, token := r.Get("ChangeSetName"), r.Get("ClientToken")
	switch {
	case !validName.MatchString(name):
		return nil, violates("changeSetName", "satisfy regular expression pattern: "+validName.String())
	case len([]rune(token)) > 128:
		return nil, violates("clientToken", "have length less than or equal to 128")
	case len([]rune(r.Get("Description"))) > 1024:
		return nil, violates("description", "have length less than or equal to 1024")
	}
	if set, _ := s.findChangeSet(r); set != nil && token != "" && set.token == token {
		return set, nil
	}
	st, refused := s.stackToChange(r)
	if refused != nil {
		return nil, refused
	}
	if st.changeSets[name] != nil {
		return nil, refuse("AlreadyExistsException", "ChangeSet %s already exists", name)
	}
	wanted, refused := s.define(r, st.definition)
	if refused != nil {
		return nil, refused
	}
	resources, outputs, refused := resolve(st, wanted)
	if refused != nil {
		return nil, refused
	}
	set := &changeSet{
		id: st.arn("changeSet", name), name: name, description: r.Get("Description"), token: token,
		status: "CREATE_IN_PROGRESS", execution: "UNAVAILABLE", created: time.Now(), stack: st, wanted: wanted, outputs: outputs,
		changes: compare(st.resources, resources, !maps.Equal(st.tags, wanted.tags)),
	}
	if set.changes == nil && maps.Equal(st.outputs, outputs) && maps.Equal(st.parameters, wanted.parameters) {
		set.noOp = noOpWordings[s.noOps%len(noOpWordings)]
		s.noOps++
	}
	if st.status == "" {
		st.enter("REVIEW_IN_PROGRESS", userInitiated)
		s.stacks = append(s.stacks, st)
	}
	st.changeSets[name] = set
	return set, nil
}

// stackToChange gives a new stack no status, and does not yet keep it.
func (s *Server) stackToChange(r request) (*stack, *refusal) {
	st, name, kind := s.find(r), r.Get("StackName"), cmp.Or(r.Get("ChangeSetType"), "UPDATE")
	switch {
	case kind != "CREATE" && kind != "UPDATE":
		return nil, violates("changeSetType", "satisfy enum value set: [CREATE, UPDATE]")
	case st == nil && !validName.MatchString(name) && (kind == "CREATE" || !strings.HasPrefix(name, "arn:")):
		return nil, violates("stackName", "satisfy regular expression pattern: "+validName.String())
	case kind == "CREATE" && st == nil:
		return newStack(r.caller.account, r.region, name), nil
	case kind == "CREATE" && st.status != "REVIEW_IN_PROGRESS":
		return nil, invalid("Stack [%s] already exists and cannot be created again with the changeSet [%s].", name, r.Get("ChangeSetName"))
	case kind == "UPDATE" && (st == nil || st.status == "REVIEW_IN_PROGRESS"):
		return nil, invalid("Stack [%s] does not exist", name)
	case kind == "UPDATE" && !slices.Contains(updatable, st.status):
		return nil, invalid("Stack:%s is in %s state and can not be updated.", st.id, st.status)
	}
	return st, nil
}

func (s *Server) findChangeSet(r request) (*changeSet, *refusal) {
	name := r.Get("ChangeSetName")
	notFound := &refusal{http.StatusNotFound, "ChangeSetNotFound", fmt.Sprintf("ChangeSet [%s] does not exist", name)}
	if strings.HasPrefix(name, "arn:") {
		for _, st := range s.stacks {
			for _, set := range st.changeSets {
				if set.id == name && st.visibleTo(r) {
					return set, nil
				}
			}
		}
		return nil, notFound
	}
	switch st := s.find(r); {
	case r.Get("StackName") == "":
		return nil, invalid("StackName must be specified if ChangeSetName is not specified as an ARN.")
	case st == nil:
		return nil, invalid("Stack [%s] does not exist", r.Get("StackName"))
	case st.changeSets[name] == nil:
		return nil, notFound
	default:
		return st.changeSets[name], nil
	}
}

// settle ends a change set's creation, which lasts until one request has seen it.
func (c *changeSet) settle() {
	switch {
	case c.status != "CREATE_IN_PROGRESS":
	case c.noOp != "":
		c.status, c.reason = "FAILED", c.noOp
	default:
		c.status, c.execution = "CREATE_COMPLETE", "AVAILABLE"
	}
}

func (s *Server) describeChangeSet(r request) (element, *refusal) {
	set, refused := s.findChangeSet(r)
	if refused != nil {
		return "", refused
	}
	defer set.settle()
	var members []element
	if set.status == "CREATE_COMPLETE" {
		for _, c := range set.changes {
			members = append(members, c.member())
		}
	}
	changes, refused := r.page("Changes", members)
	return text("ChangeSetId", set.id) + text("ChangeSetName", set.name) + set.stack.names() + text("Description", set.description) +
		text("Status", set.status) + text("StatusReason", set.reason) + text("ExecutionStatus", set.execution) +
		moment("CreationTime", set.created) + set.wanted.fields() + changes, refused
}

func (s *Server) executeChangeSet(r request) (element, *refusal) {
	set, refused := s.findChangeSet(r)
	if refused != nil {
		return "", refused
	}
	defer set.settle()
	if repeated, refused := set.stack.repeats(r, set.id); repeated || refused != nil {
		return "", refused
	}
	switch {
	case set.status != "CREATE_COMPLETE":
		return "", refuse("InvalidChangeSetStatus", "ChangeSet [%s] cannot be executed in its current status of [%s]", set.id, set.status)
	case set.execution != "AVAILABLE":
		return "", refuse("InvalidChangeSetStatus", "ChangeSet [%s] cannot be executed in its current execution status of [%s]", set.id, set.execution)
	}
	set.stack.begin(r, set.id)
	set.stack.execute(set)
	return "", nil
}

func (s *Server) deleteChangeSet(r request) (element, *refusal) {
	set, refused := s.findChangeSet(r)
	if refused != nil {
		if refused.code == "ChangeSetNotFound" && !strings.HasPrefix(r.Get("ChangeSetName"), "arn:") {
			return "", nil
		}
		return "", refused
	}
	defer set.settle()
	if set.status == "CREATE_IN_PROGRESS" || set.execution == "EXECUTE_IN_PROGRESS" {
		return "", refuse("InvalidChangeSetStatus", "Cannot delete ChangeSet in status %s and execution status %s", set.status, set.execution)
	}
	delete(set.stack.changeSets, set.name)
	return "", nil
}
