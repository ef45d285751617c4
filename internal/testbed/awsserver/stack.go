package awsserver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const userInitiated = "User Initiated"

type stack struct {
	definition
	id, name, account, region string
	status, reason            string
	created, updated, deleted time.Time
	resources                 map[string]resource
	outputs                   map[string]string
	changeSets                map[string]*changeSet
	events                    []element // The newest is first.
	differences               map[string][]difference
	drifts                    []drift

	// token is that of the latest operation, and tokens has what each one so far was used for.
	token  string
	tokens map[string]string
	// next is the running operation's next phase, if one is running.
	next func()
	// resume takes up a failed rollback, leaving out some resources.
	resume func(skipped []string)
}

// resource has its properties resolved.
type resource struct {
	declaration
	physicalID, status, reason string
	updated                    time.Time
}

func (r resource) fault() string { return toText(r.Properties["Fault"]) }

// fate is what removal does to the resource: Delete, Retain or Snapshot.
func (r resource) fate() string {
	if r.DeletionPolicy == "" && (r.Type == "AWS::RDS::DBCluster" || r.Type == "AWS::RDS::DBInstance" && r.Properties["DBClusterIdentifier"] == nil) {
		return "Snapshot"
	}
	return strings.TrimSuffix(cmp.Or(r.DeletionPolicy, "Delete"), "ExceptOnCreate")
}

func newStack(account, region, name string) *stack {
	st := &stack{
		name: name, account: account, region: region, created: time.Now(), resources: map[string]resource{},
		changeSets: map[string]*changeSet{}, differences: map[string][]difference{}, tokens: map[string]string{},
	}
	st.id = st.arn("stack", name)
	return st
}

func (st *stack) arn(kind, name string) string {
	return fmt.Sprintf("arn:aws:cloudformation:%s:%s:%s/%s/%s", st.region, st.account, kind, name, newID())
}

func (st *stack) names() element { return text("StackId", st.id) + text("StackName", st.name) }

func (st *stack) live() bool { return st.status != "DELETE_COMPLETE" }

func (st *stack) visibleTo(r request) bool {
	return st.account == r.caller.account && st.region == r.region
}

// find knows a deleted stack only by its id.
func (s *Server) find(r request) *stack {
	for _, st := range s.stacks {
		if name := r.Get("StackName"); st.visibleTo(r) && (st.id == name || st.name == name && st.live()) {
			return st
		}
	}
	return nil
}

func noStack(r request) *refusal {
	return invalid("Stack with id %s does not exist", r.Get("StackName"))
}

func (st *stack) enter(status, reason string) {
	st.status, st.reason = status, reason
	st.log(st.name, resource{declaration: declaration{Type: "AWS::CloudFormation::Stack"}, physicalID: st.id}, status, reason)
}

// put records an event and makes the resource the stack's.
func (st *stack) put(id string, r resource, status, reason string) {
	r.status, r.reason, r.updated = status, reason, time.Now()
	st.resources[id] = r
	st.log(id, r, status, reason)
}

func (st *stack) log(id string, r resource, status, reason string) {
	st.events = slices.Insert(st.events, 0, member(text("EventId", newID()), st.names(), moment("Timestamp", time.Now()),
		r.fields(id), text("ResourceStatus", status), text("ResourceStatusReason", reason), text("ClientRequestToken", st.token)))
}

func (r resource) fields(id string) element {
	return text("LogicalResourceId", id) + text("PhysicalResourceId", r.physicalID) + text("ResourceType", r.Type)
}

// repeats reports whether the request's token has already begun this operation.
func (st *stack) repeats(r request, operation string) (bool, *refusal) {
	token := r.Get("ClientRequestToken")
	switch used := st.tokens[token]; {
	case !r.Has("ClientRequestToken"):
		return false, nil
	case !validToken.MatchString(token):
		return false, violates("clientRequestToken", "satisfy regular expression pattern: "+validToken.String())
	case used != "" && used != operation:
		return false, refuse("TokenAlreadyExistsException", "ClientRequestToken %s has been used for another operation", token)
	default:
		return used != "", nil
	}
}

func (st *stack) begin(r request, operation string) {
	st.token = r.Get("ClientRequestToken")
	st.tokens[st.token] = operation
	st.role = cmp.Or(r.Get("RoleARN"), st.role)
}

func (st *stack) advance() {
	if phase := st.next; phase != nil {
		st.next = nil
		phase()
	}
}
