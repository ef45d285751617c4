package scope

import (
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/spec"
	"github.com/berth-cd/berth/internal/step"
)

// stagesObject is the stages of a pipeline by identifier.
type stagesObject struct{ *Scope }

// all lists the stages that have a name in the pipeline: also those in parallel blocks, loops, and their copies.
func (o stagesObject) all() []*spec.Stage {
	return slices.DeleteFunc(spec.AllStages(o.Pipeline.Stages), func(s *spec.Stage) bool { return s.Identifier == "" || s.Owner != o.Pipeline })
}

func (o stagesObject) Member(name string) (any, bool) {
	// Within a copy, the stage's own identifier is that copy.
	for own := o.vantage.stage; own != nil && own.Owner == o.Pipeline; own = own.Parent {
		if own.Fan == nil && own.Original(own.Identifier) == name {
			return stageView{o.Scope, own}.stage(), true
		}
	}
	unforeseen := o.Pipeline.Partial
	for _, stage := range o.all() {
		if stage.Identifier == name {
			return stageView{o.Scope, stage}.stage(), true
		}
		unforeseen = unforeseen || o.mayBeCopy(name, stage.Identifier, stage.Fan)
	}
	return expr.Unknown{}, unforeseen
}

// mayBeCopy reports whether a name could turn out to be that of a copy of a loop that is yet to be unrolled.
func (s *Scope) mayBeCopy(name, identifier string, fan *spec.Fan) bool {
	return s.Run == nil && fan != nil && fan.Pending && strings.HasPrefix(name, identifier+"_")
}

func (o stagesObject) Names() (names []string) {
	for _, stage := range o.all() {
		names = append(names, stage.Identifier)
	}
	return names
}

// stageView is the names of one stage.
type stageView struct {
	*Scope
	of *spec.Stage
}

func (v stageView) root() any { return v.Root(v.of, nil) }

// add adds the names that are in force in the stage, and in one of its steps if current is not nil.
func (v stageView) add(root object, current *spec.Step) {
	v.addTarget(root)
	for name, value := range spec.LoopValues(v.of.Copies(current)) {
		root[name] = constant(value)
	}
	values := root["strategy"]
	root["strategy"] = func() any { return v.strategy(values, current) }
	root["stage"], root["spec"] = v.stage, v.spec
	root["execution"] = func() any { return v.section(v.of.Execution) }
	root["infrastructure"] = v.legacyInfrastructure
	root["approval"] = v.approval
	if current == nil {
		return
	}
	root["instance"] = func() any { return v.instance(current) }
	author := v.author(current)
	root["step"] = func() any { return v.step(author) }
	root["steps"] = func() any { return v.siblings(current) }
	// A step's own spec comes before its stage's.
	root["spec"] = func() any { return layers{v.stepSpec(author), v.spec().(expr.Object)} }
	if author.Spec.Get(inputVariables) != nil {
		root[inputVariables] = func() any { return member(v.stepSpec(author), inputVariables) }
	}
	for group := current; group != nil; group = group.Parent {
		if group.Fan == nil && !group.IsLeaf() {
			root["stepGroup"] = func() any { return v.step(group) }
			break
		}
	}
}

const inputVariables = "inputVariables"

func (v stageView) stage() any {
	members := meta(v.of.Meta).with(object{
		"type":          constant(v.of.Type),
		"status":        func() any { return v.status(v.of.Unit().Path) },
		"currentStatus": func() any { return v.summary(v.of.Forward(), false) },
		"liveStatus":    func() any { return v.summary(v.of.Forward(), true) },
		"variables":     func() any { return v.variables(v.of.Variables, v.root()) },
		"executionUrl":  v.executionURL,
		"spec":          v.spec,
		spec.AskedName:  func() any { return v.answers(v.of.Unit().Path, v.of.Unit().Asks) },
	})
	for name, value := range spec.LoopValues(v.of.Copies(nil)) {
		members[name] = constant(value)
	}
	switch chained := v.of.Chained; {
	case chained != nil:
		inner := v.Scope.of(chained)
		members["pipeline"] = inner.pipeline
		members["output"] = func() any { return v.variables(v.of.Outputs, inner.Root(nil, nil)) }
	case v.of.Type == spec.ChainedStage && v.of.Partial:
		return openObject{members}
	default:
		return hidden{members, object{"output": constant(object{"hosts": v.hosts})}}
	}
	return members
}

// answers are the inputs that were asked for. One that nobody gave in time has its default.
func (v stageView) answers(path string, asks []step.Input) any {
	values := map[string]any{}
	for _, input := range asks {
		answer, given := v.Progress(path).Answers[input.Name]
		switch {
		case v.Run == nil:
			answer = expr.Unknown{}
		case !given && input.Required:
			continue
		case !given:
			answer = input.Default
		}
		values[input.Name] = answer
	}
	return values
}

func (v stageView) spec() any {
	members := object{
		"execution":      func() any { return v.section(v.of.Execution) },
		"provisioner":    v.provisionerSection,
		"infrastructure": v.legacyInfrastructure,
		"deploymentType": constant(v.of.DeploymentType),
	}
	// These are the names that the stage's own steps have too.
	own := object{}
	v.addTarget(own)
	for _, name := range []string{"service", "serviceVariables", "serviceConfig", "artifacts", "manifests", "env", "infra"} {
		if own[name] != nil {
			members[name] = own[name]
		}
	}
	if own["env"] != nil {
		members["environment"] = own["env"]
	}
	return members
}

func (v stageView) provisionerSection() any {
	provisioning := v.of.Provisioning()
	return stageView{v.Scope, provisioning}.section(provisioning.Provisioner)
}

func (v stageView) legacyInfrastructure() any {
	definition, members := object{"provisioner": v.provisionerSection}, object{}
	if v.of.Infrastructure != nil {
		definition["spec"], definition["type"], members["output"] = v.infrastructure, constant(v.of.Infrastructure.Type), v.infrastructure
	} else if v.isIncomplete() {
		members["output"] = constant(expr.Unknown{})
	}
	if v.of.Environment != nil {
		members["environmentRef"] = constant(v.of.Environment.Identifier)
	}
	return members.with(object{"infrastructureDefinition": constant(definition)})
}

// strategy adds the statuses of loops to the values of the copy that current is in, if there is one.
func (v stageView) strategy(values func() any, current *spec.Step) any {
	members := object{}
	if values != nil {
		own, known := values().(map[string]any)
		if !known {
			return expr.Unknown{}
		}
		for name, value := range own {
			members[name] = constant(value)
		}
	}
	for _, s := range spec.AllSteps(slices.Concat(v.of.Lists()...)) {
		if s.Fan == nil || s.Identifier == "" {
			continue
		}
		status := func() any { return v.summary(spec.Leaves(s.Steps), true) }
		nodes, _ := member(members, "node").(object)
		members["node"] = constant(object{s.Identifier: constant(object{"currentStatus": status})}.with(nodes))
		if isWithin(current, s) {
			members["currentStatus"] = status
		}
	}
	return members
}

// approval is about the newest approval of the stage that a person has given.
func (v stageView) approval() any {
	for _, s := range slices.Backward(v.of.Forward()) {
		outputs, _ := v.Progress(s.Path).Outputs.(map[string]any)
		if by, approved := outputs["approvedBy"]; approved {
			activity := map[string]any{"user": map[string]any{"name": by, "email": ""}, "comments": outputs["comment"]}
			return map[string]any{"approvalActivities": []any{activity}}
		}
	}
	return map[string]any{}
}
