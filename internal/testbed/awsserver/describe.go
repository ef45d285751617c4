package awsserver

func (s *Server) describeStacks(r request) (element, *refusal) {
	if !r.Has("StackName") {
		var members []element
		for _, st := range s.stacks {
			if st.visibleTo(r) && st.live() {
				members = append(members, st.member())
			}
		}
		return r.page("Stacks", members)
	}
	if st := s.find(r); st != nil && !s.held {
		st.advance()
	}
	st := s.find(r) // That phase may have deleted it.
	if st == nil {
		return "", noStack(r)
	}
	return group("Stacks", st.member()), nil
}

func (st *stack) member() element {
	var outputs []element
	for _, key := range sortedKeys(st.outputs) {
		outputs = append(outputs, member(text("OutputKey", key), textOrEmpty("OutputValue", st.outputs[key])))
	}
	return member(st.names(), text("StackStatus", st.status), text("StackStatusReason", st.reason), text("Description", st.Description),
		moment("CreationTime", st.created), moment("LastUpdatedTime", st.updated), moment("DeletionTime", st.deleted),
		text("RoleARN", st.role), text("EnableTerminationProtection", "false"), st.fields(), group("Outputs", outputs...))
}

func (s *Server) describeStackEvents(r request) (element, *refusal) {
	st := s.find(r)
	if st == nil {
		return "", invalid("Stack [%s] does not exist", r.Get("StackName"))
	}
	return r.page("StackEvents", st.events)
}

func (s *Server) listStackResources(r request) (element, *refusal) {
	st := s.find(r)
	if st == nil {
		return "", noStack(r)
	}
	var members []element
	for _, id := range sortedKeys(st.resources) {
		held := st.resources[id]
		members = append(members, member(held.fields(id), text("ResourceStatus", held.status), text("ResourceStatusReason", held.reason),
			moment("LastUpdatedTimestamp", held.updated)))
	}
	return r.page("StackResourceSummaries", members)
}

func (s *Server) getTemplate(r request) (element, *refusal) {
	if r.Has("ChangeSetName") {
		set, refused := s.findChangeSet(r)
		if refused != nil {
			return "", refused
		}
		return text("TemplateBody", set.wanted.body), nil
	}
	st := s.find(r)
	if st == nil {
		return "", noStack(r)
	}
	return textOrEmpty("TemplateBody", st.body), nil
}
