package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// earlierStage is a stage from which a later one may take its service or environment.
type earlierStage struct {
	// targets is nil for a loop, and until it is asked for, for a stage that is skipped.
	targets *targets
	skipped *tree.Node
	// stage is nil for a loop, and for one that is skipped.
	stage *Stage
	path  string
}

func (c *compiler) stages(items []stageItem, selectors []string) (stages []*Stage) {
	for _, item := range items {
		switch {
		case len(item.Parallel) > 0:
			path := fmt.Sprintf("%s(parallel %d)", c.prefix, len(c.earlier)+1)
			if inner := c.stages(flatStages(item.Parallel), selectors); len(inner) > 0 {
				stages = append(stages, &Stage{Meta: Meta{At: item.At, Name: "parallel"}, Path: path, Control: Control{Fan: &Fan{}}, Stages: inner})
			}
		case isMap(item.Stage, "the stage", c.faults) && !c.exceeded:
			stages = append(stages, c.stage(item.Stage, selectors))
		default:
			c.pipeline.Partial = true
		}
	}
	return stages
}

func flatStages(items []stageItem) (flat []stageItem) {
	for _, item := range items {
		if len(item.Parallel) == 0 {
			flat = append(flat, item)
		}
		flat = append(flat, flatStages(item.Parallel)...)
	}
	return flat
}

// stageMetas lists the stages that share one set of names: those of a list, of its fans, and their copies.
func stageMetas(list []*Stage) (metas []Meta) {
	for _, stage := range list {
		if stage.Copy == nil || !stage.Copy.Pattern {
			metas = append(metas, stage.Meta)
		}
		if stage.Fan != nil {
			metas = append(metas, stageMetas(stage.Stages)...)
		}
	}
	return metas
}

func (c *compiler) stagePath(n *tree.Node) []string {
	return slices.Concat(c.path, []string{"stages", n.Get("identifier").String()})
}

func (c *compiler) stage(n *tree.Node, selectors []string) *Stage {
	id := n.Get("identifier").String()
	earlier := &earlierStage{path: c.prefix + id}
	if c.inputs.skipsStage(id, c.prefix == "") {
		c.inputs.passOver(n, c.stagePath(n))
		earlier.skipped, c.earlier[id] = n, earlier
		return &Stage{Meta: skippedMeta(n), Path: earlier.path, Type: n.Get("type").String(), Control: Control{Skip: true}}
	}
	defer c.leaveTemplates(len(c.templates))
	defer func() { c.earlier[id] = earlier }()
	n = c.expand(n, "Stage", c.stagePath(n))

	head, keys := c.stageHead(n.Without("spec"))
	if keys.Strategy.IsEmpty() {
		earlier.stage = c.stageCopy(n, selectors, nil, earlier)
		return earlier.stage
	}
	fan, copies, runOnly := c.loop(keys.Strategy, head)
	loop := &Stage{Meta: head.Meta, Path: c.prefix + "(" + id + ")", Type: head.Type, Variables: head.Variables, OnFailure: head.OnFailure}
	if loop.Fan = fan; fan.Pending {
		loop.When.Status = head.When.Status
	}
	if runOnly {
		c.loopHidden++
		defer func() { c.loopHidden-- }()
	}
	for i := 0; i < len(copies) && !c.exceeded; i++ {
		c.copies = append(c.copies, &copies[i])
		loop.Stages = append(loop.Stages, c.stageCopy(n, selectors, &copies[i], &earlierStage{}))
		c.copies = c.copies[:len(c.copies)-1]
	}
	return loop
}

func skippedMeta(n *tree.Node) Meta {
	id := n.Get("identifier").String()
	return Meta{At: n.At, Identifier: id, Name: cmp.Or(n.Get("name").String(), id)}
}

// stageHead fills a copy of a stage, and compiles all of it but its spec.
func (c *compiler) stageHead(n *tree.Node) (*Stage, stageKeys) {
	stage, path := &Stage{}, c.stagePath(n)
	n = c.copyOf(n)
	c.inputs.fill(n, path, &asker{"stage", len(path), &stage.Asks})
	keys := decode[stageKeys](n, "the stage", c.faults)
	stage.Meta, stage.Path, stage.Type, stage.Variables = keys.meta(), c.prefix+keys.Identifier, keys.Type, c.variables(keys.Variables)
	stage.When, stage.OnFailure = When{keys.When.PipelineStatus, keys.When.Condition}, c.failureRules(keys.FailureStrategies, stage)
	checkIdentifier(stage.Meta, c.faults)
	if !n.Unknown {
		needKey(n, "the stage", c.faults, "type", "template")
	}
	return stage, keys
}

// stageCopy compiles a stage once, or for one copy of its loop.
func (c *compiler) stageCopy(n *tree.Node, selectors []string, which *Copy, earlier *earlierStage) *Stage {
	stage, keys := c.stageHead(n)
	if which != nil {
		stage.become(*which, &stage.Meta)
		stage.Path += which.Suffix
	}
	stage.Timeout, stage.Partial = c.timeout(keys.Timeout, stage), stage.Type == ""
	if len(keys.DelegateSelectors) > 0 {
		selectors = keys.DelegateSelectors
	}
	body := specOf(keys.Spec, keys.nodeKeys)
	switch stage.Type {
	case "":
		return stage
	case ChainedStage:
		c.chained(stage, body, c.stagePath(n))
		return stage
	case DeploymentStage:
		// As in Harness, a Deployment stage always has a rule for all errors.
		stage.OnFailure = append(stage.OnFailure, FailureRule{[]string{AllErrors}, Handler{Action: StageRollback}})
	}
	written, found := c.stageTargets(stage, body, c.stagePath(n))
	earlier.targets = found
	stage.Partial = body.Unknown || lacksSteps(body.Get("execution")) || lacksSteps(body.Get("environment", "provisioner"))
	return c.fanOut(stage, deployment{found, written.Execution, selectors, c.stagePath(n), body})
}

// lacksSteps reports whether a section is written, but not as a list of steps that can be read.
func lacksSteps(section *tree.Node) bool {
	return !section.IsEmpty() && len(section.Get("steps").Elements()) == 0
}

// deployment is what a stage does to each of its targets.
type deployment struct {
	*targets
	execution sectionKeys
	selectors []string
	path      []string
	body      *tree.Node
}

// fanOut returns a stage for each service in each place. Services that share a provisioner are members of one.
func (c *compiler) fanOut(stage *Stage, d deployment) *Stage {
	if c.steps += len(d.places) * len(d.services); c.isTooLarge(stage.At) {
		return stage
	}
	if len(d.places) == 1 {
		return c.inPlace(stage, d, d.places[0])
	}
	fan := fanOf(stage, "environments", d.placesInParallel)
	for _, at := range d.places {
		names := []string{at.environment.Get("identifier").String()}
		if slices.ContainsFunc(d.places, func(other *place) bool { return other != at && other.ref == at.ref }) {
			names = append(names, at.infrastructure.Get("identifier").String())
		}
		fan.Stages = append(fan.Stages, c.inPlace(c.variantOf(stage, Copy{Suffix: "_" + strings.Join(names, "_"), Label: strings.Join(names, ", ")}), d, at))
	}
	return fan
}

func (c *compiler) inPlace(stage *Stage, d deployment, at *place) *Stage {
	if len(d.services) == 1 {
		c.fillStage(stage, d, d.services[0], at, true)
		return stage
	}
	fan, shares := fanOf(stage, "services", d.servicesInParallel), at.provisioner != nil
	for _, service := range d.services {
		id := service.Get("identifier").String()
		one := c.variantOf(stage, Copy{Suffix: "_" + id, Label: id, Key: ledger.ServiceAxis + "=" + id})
		if shares {
			one.Path, one.When, one.Asks = stage.Path+"/"+id, When{}, nil
		}
		c.fillStage(one, d, service, at, !shares)
		fan.Stages = append(fan.Stages, one)
	}
	if !shares {
		return fan
	}
	fan.Path, fan.Copy, fan.Identifier = stage.Path+"/(services)", nil, ""
	stage.Stages = []*Stage{fan}
	c.target(stage, d, nil, at)
	c.provisioner(stage, d, at)
	return stage
}

// fanOf returns the Fan that takes a stage's place, and its place in any loop.
func fanOf(stage *Stage, of string, parallel bool) *Stage {
	fan := &Stage{Meta: stage.Meta, Path: stage.Path + "/(" + of + ")", Type: stage.Type, Control: Control{Fan: &Fan{}, Copy: stage.Copy}}
	if !parallel {
		fan.Fan = &Fan{Limit: 1, SkipQueued: true}
	}
	// Whatever is in the Fan has its path beneath this one, which is what lets a pattern be moved.
	if stage.Copy != nil && stage.Copy.Pattern {
		fan.Path = stage.Path
	}
	return fan
}

func (c *compiler) variantOf(stage *Stage, which Copy) *Stage {
	inPattern := slices.ContainsFunc(c.copies, func(c *Copy) bool { return c.Pattern })
	variant := *stage
	variant.Asks = slices.Clone(stage.Asks)
	variant.become(which, &variant.Meta)
	if variant.Path += which.Suffix; inPattern {
		variant.Path = stage.Path + "/" + which.Suffix[1:]
	}
	return &variant
}

func (c *compiler) fillStage(stage *Stage, d deployment, service *tree.Node, at *place, provisions bool) {
	c.target(stage, d, service, at)
	if provisions {
		c.provisioner(stage, d, at)
	}
	stage.Execution = Section{Path: stage.Path + "/execution", RollbackPath: stage.Path + "/rollback"}
	c.section(stage, &stage.Execution, d.execution, d.selectors, slices.Concat(d.path, []string{"spec", "execution"}))
	c.warnOfIdleRollback(stage, d.body.Where("execution", "rollbackSteps"))
}

func (c *compiler) provisioner(stage *Stage, d deployment, at *place) {
	stage.Provisioner = Section{Path: stage.Path + "/provisioner", RollbackPath: stage.Path + "/provisioner-rollback"}
	if at.provisioner != nil {
		c.section(stage, &stage.Provisioner, at.provisioner.sectionKeys, d.selectors, slices.Concat(d.path, []string{"spec", "environment", "provisioner"}))
		c.ttl(stage, at.provisioner.TTL)
	}
	c.checkProvisionerName(stage)
}

func (c *compiler) ttl(stage *Stage, written *tree.Node) {
	if written.IsEmpty() {
		return
	}
	stage.TTL = decode[time.Duration](c.early(written, stage), "ttl", c.faults)
	if stage.Environment != nil && stage.Environment.Type == Production {
		c.faults.Errorf(written.At, diag.Invalid, "the environment %q is of type Production, and so takes no ttl; remove it", stage.Environment.Identifier)
	}
}

// chained compiles the pipeline that a stage runs.
func (c *compiler) chained(stage *Stage, body *tree.Node, path []string) {
	keys := decode[chainSpec](body, "the stage's spec", c.faults)
	stage.Outputs, stage.Partial = c.variables(keys.Outputs), true
	ref := c.early(keys.Pipeline, stage)
	if ref.IsEmpty() || ref.Unknown {
		return
	}
	// The stage says in which project to look.
	seeker := *c
	seeker.pipeline = &Pipeline{Meta: c.pipeline.Meta, Org: cmp.Or(keys.Org, c.pipeline.Org), Project: cmp.Or(keys.Project, c.pipeline.Project)}
	entity := seeker.find(kindPipeline, c.project.Pipelines(), ref.Text, ref.At, c.faults)
	if entity == nil {
		return
	}
	if slices.Contains(c.chain, entity) {
		c.faults.Errorf(ref.At, diag.Reference, "the pipeline %q comes to chain itself; remove this stage", ref.Text)
		return
	}

	if c.steps += chainCost; c.isTooLarge(ref.At) {
		return
	}
	child := c.newCompiler(entity)
	child.pipeline.Org, child.pipeline.Project = seeker.pipeline.Org, seeker.pipeline.Project
	child.prefix, child.path = stage.Path+"/", slices.Concat(path, []string{kindPipeline})
	child.chain, child.caller = append(slices.Clone(c.chain), entity), c.earlyRoot(stage)
	childBody := c.copyOf(entity.body)
	for _, set := range keys.InputSetReferences {
		child.offerSet(childBody, set, nil)
	}
	mirror(childBody, keys.Inputs.Rewrite(child.pass), c.faults)
	child.compile(childBody)
	stage.Chained, stage.Partial = child.pipeline, false
}

// PassedName is the name under which a chained pipeline finds the values that were passed to it.
const PassedName = "callerInputs"

// pass replaces a value whose expressions are the caller's with one that has the caller evaluate them.
func (c *compiler) pass(value *tree.Node) *tree.Node {
	if isInput(value) || step.Known(value.Text) {
		passed := *value
		passed.Offered = each(value.Offered, func(offered *tree.Node) *tree.Node { return offered.Rewrite(c.pass) })
		return &passed
	}
	c.pipeline.Passed = append(c.pipeline.Passed, value)
	return tree.NewScalar(value.At, fmt.Sprintf("<+%s[%d]>", PassedName, len(c.pipeline.Passed)-1))
}
