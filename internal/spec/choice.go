package spec

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/tree"
)

// targets are the documents that a stage's references lead to, with their inputs filled.
// Each list has at least one item, which is nil or empty if the stage has none or it cannot be had.
type targets struct {
	deploymentType                       *tree.Node
	services                             []*tree.Node
	places                               []*place
	servicesInParallel, placesInParallel bool
	// overrides are the stage's own, in the legacy layout.
	overrides *tree.Node
}

// place is one infrastructure of an environment.
type place struct {
	ref, group                  string
	environment, infrastructure *tree.Node
	provisioner                 *provisionerKeys
	provisionedBy               string
	use                         environmentUse
}

// chooser follows the references of one stage.
type chooser struct {
	*compiler
	stage *Stage
	path  []string
}

func (c *compiler) stageTargets(stage *Stage, body *tree.Node, path []string) (stageSpec, *targets) {
	start := len(*c.faults)
	written := decode[stageSpec](body, "the stage's spec", c.faults)
	if stage.Type == DeploymentStage && !(*c.faults)[start:].HasErrors() && !body.Unknown {
		needKey(body, "a Deployment stage's spec", c.faults, "service", "services", "serviceConfig")
		needKey(body, "a Deployment stage's spec", c.faults, "environment", "environments", "environmentGroup", "infrastructure")
	}
	found, choose := &targets{deploymentType: body.Get("deploymentType")}, chooser{c, stage, path}
	stage.DeploymentType = written.DeploymentType
	choose.services(found, written, body)
	choose.places(found, written)
	if len(found.services) == 0 {
		found.services = []*tree.Node{nil}
	}
	if len(found.places) == 0 {
		found.places = []*place{{}}
	}
	return written, found
}

func (c chooser) fill(body *tree.Node, names ...string) {
	c.inputs.fill(body, slices.Concat(c.path, names), &asker{"stage", len(c.path), &c.stage.Asks})
}

// follow returns a copy of the entity that a reference leads to, with what inputs has for it, or nil.
func (c chooser) follow(kind string, candidates []*Entity, ref, inputs *tree.Node) *tree.Node {
	if ref = c.early(ref, c.stage); ref.IsEmpty() || ref.Unknown {
		return nil
	}
	entity := c.find(kind, candidates, ref.Text, ref.At, c.faults)
	if entity == nil {
		return nil
	}
	body := c.copyOf(entity.body)
	// An environment's inputs are also for its overrides.
	if kind == kindEnvironment && len(c.project.overrides()) > 0 {
		var faults diag.List
		mirror(body, inputs, &faults)
		*c.faults = append(*c.faults, faults.Errors()...)
	} else {
		mirror(body, inputs, c.faults)
	}
	return body
}

// from returns the targets of the earlier stage that useFromStage names, or nil.
func (c chooser) from(use *fromStage) *earlierStage {
	name := c.early(use.Stage, c.stage)
	if name.IsEmpty() || name.Unknown || c.alone && c.earlier[name.Text] == nil {
		return nil
	}
	earlier := c.earlier[name.Text]
	switch {
	case earlier == nil:
		c.faults.Errorf(name.At, diag.Reference, "there is no stage %q before this one%s", name.Text, diag.Choices(name.Text, slices.Collect(maps.Keys(c.earlier))))
	case earlier.targets == nil && earlier.skipped != nil:
		defer c.leaveTemplates(len(c.templates))
		path := c.stagePath(earlier.skipped)
		n := c.expand(earlier.skipped, "Stage", path)
		// Of a stage that does not run, only what this one takes need have its inputs.
		kept := n.Without("spec").Without("variables").Without("when").Without("timeout").Without("failureStrategies").Clone()
		head, keys := c.stageHead(kept.Set("spec", orEmpty(n.Get("spec"), n.At)))
		_, earlier.targets = c.stageTargets(head, keys.Spec, path)
		return earlier
	case earlier.targets != nil:
		return earlier
	case !c.alone:
		c.faults.Errorf(name.At, diag.Reference, "the stage %q is a loop, or has no service and environment, so there is nothing to take from it", name.Text)
	}
	return nil
}

func (c chooser) services(found *targets, written stageSpec, body *tree.Node) {
	var uses []serviceUse
	var from *fromStage
	switch {
	case written.Service != nil:
		uses, from = []serviceUse{*written.Service}, written.Service.UseFromStage
	case written.Services != nil:
		uses, from, found.servicesInParallel = written.Services.Values, written.Services.UseFromStage, written.Services.Metadata.Parallel
	case written.ServiceConfig != nil:
		from = c.legacyService(found, body.Get("serviceConfig"))
	}
	if from != nil {
		if earlier := c.from(from); earlier != nil {
			found.services, found.deploymentType = earlier.targets.services, cmp.Or(found.deploymentType, earlier.targets.deploymentType)
		}
		return
	}
	for _, use := range uses {
		service := c.follow(kindService, c.project.ofKind(kindService), use.Ref, use.Inputs)
		if service == nil {
			continue
		}
		path := []string{kindService}
		if len(uses) > 1 {
			path = append(path, service.Get("identifier").String())
		}
		c.fillService(service, path)
		found.services = append(found.services, service)
	}
}

// fillService first drops the artifact sources that are not chosen, whose inputs nobody need give.
func (c chooser) fillService(service *tree.Node, path []string) {
	keys := []string{"serviceDefinition", "spec", "artifacts", "primary"}
	primary := service.Get(keys...)
	if sources, ref := primary.Get("sources"), primary.Get("primaryArtifactRef"); len(sources.Elements()) > 0 {
		if ref == nil || ref.Text == "<+input>" && len(sources.Items) == 1 {
			ref = &tree.Node{Kind: tree.Scalar, Text: "<+input>.default(" + itemName(sources.Items[0]) + ")", At: primary.At}
			primary.Set("primaryArtifactRef", ref)
		}
		c.fill(ref, slices.Concat(path, keys, []string{"primaryArtifactRef"})...)
		chosen := c.early(ref, c.stage)
		names := make([]string, len(sources.Items))
		for i, source := range sources.Items {
			names[i] = source.Get("identifier").String()
		}
		if at := slices.Index(names, chosen.Text); at >= 0 {
			defer c.leaveTemplates(len(c.templates))
			sources.Items = []*tree.Node{c.expand(sources.Items[at], "ArtifactSource", slices.Concat(c.path, path, keys))}
		} else if sources.Items, sources.Unknown = nil, true; !chosen.Unknown && !c.alone {
			c.faults.Errorf(chosen.At, diag.Reference, "the service has no artifact source %q%s", chosen.Text, diag.Choices(chosen.Text, names))
		}
	}
	c.fill(service, path...)
}
