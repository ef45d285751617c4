package awsserver

import (
	"fmt"
	"maps"
	"net/url"
	"strings"
)

// Stack is a copy of a stack's state.
type Stack struct {
	Status, ID, Template string
	// Parameters are in the clear, NoEcho or not.
	Parameters, Tags map[string]string
	// Resources has the type of each logical id.
	Resources map[string]string
	// ChangeSets counts those that were never executed.
	ChangeSets int
}

// Stack returns the oldest live stack of that name, in any account or region, without advancing it.
func (s *Server) Stack(name string) (Stack, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	st := s.named(name)
	if st == nil {
		return Stack{}, false
	}
	state := Stack{Status: st.status, ID: st.id, Template: st.body, Parameters: maps.Clone(st.parameters), Tags: maps.Clone(st.tags), Resources: map[string]string{}}
	for id, r := range st.resources {
		state.Resources[id] = r.Type
	}
	for _, set := range st.changeSets {
		if !strings.HasPrefix(set.execution, "EXECUTE_") {
			state.ChangeSets++
		}
	}
	return state, true
}

func (s *Server) named(name string) *stack {
	for _, st := range s.stacks {
		if st.name == name && st.live() {
			return st
		}
	}
	return nil
}

// Seed creates or updates a stack in eu-west-1 as a person would, and runs that to its end, good or
// bad. It panics at an unknown key and at whatever CreateChangeSet would refuse.
func (s *Server) Seed(accessKey, name, template string, parameters map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := request{caller: s.identities[accessKey], region: homeRegion, Values: url.Values{
		"StackName": {name}, "ChangeSetName": {"by-hand-" + newID()}, "TemplateBody": {template}, "Capabilities.member.1": {"CAPABILITY_NAMED_IAM"},
	}}
	if r.caller == nil || r.caller.expired {
		panic("awsserver: Seed needs a live key from AddKey")
	}
	if st := s.find(r); st == nil || st.status == "REVIEW_IN_PROGRESS" {
		r.Set("ChangeSetType", "CREATE")
	}
	for i, key := range sortedKeys(parameters) {
		r.Set(fmt.Sprintf("Parameters.member.%d.ParameterKey", i+1), key)
		r.Set(fmt.Sprintf("Parameters.member.%d.ParameterValue", i+1), parameters[key])
	}
	set, refused := s.propose(r)
	if refused != nil {
		panic("awsserver: cannot seed " + name + ": " + refused.message)
	}
	st := set.stack
	if set.noOp == "" {
		st.begin(r, set.id)
		st.execute(set)
	}
	for st.next != nil {
		st.advance()
	}
	delete(st.changeSets, set.name)
}
