package spec

import (
	"cmp"
	"slices"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/tree"
)

func (c chooser) places(found *targets, written stageSpec) {
	switch {
	case written.Environment != nil:
		found.places = c.environment(*written.Environment, nil, false)
	case written.Environments != nil:
		many := written.Environments
		uses := many.Values
		if len(uses) == 0 && len(many.Filters) > 0 {
			uses = usesOf(slices.DeleteFunc(c.project.ofKind(kindEnvironment), func(e *Entity) bool { return !c.sees(e, "") }))
		}
		found.places, found.placesInParallel = c.environments(uses, many.Filters, many.Provisioner), many.Metadata.Parallel
	case written.EnvironmentGroup != nil:
		found.places, found.placesInParallel = c.group(*written.EnvironmentGroup), written.EnvironmentGroup.Metadata.Parallel
	case written.Infrastructure != nil:
		found.places = c.legacyEnvironment(*written.Infrastructure)
	}
}

// usesOf stands for all the infrastructures of each environment.
func usesOf(environments []*Entity) (uses []environmentUse) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(identifiers(environments)))) {
		uses = append(uses, environmentUse{Ref: tree.NewScalar(diag.Pos{}, name), DeployToAll: true})
	}
	return uses
}

func (c chooser) group(use environmentGroupUse) []*place {
	body := c.follow(kindGroup, c.project.ofKind(kindGroup), use.Ref, nil)
	if body == nil {
		return nil
	}
	document := decode[environmentGroupDocument](body, "the environment group", c.faults)
	var all []environmentUse
	var names []string
	for _, member := range document.Environments {
		listed := slices.IndexFunc(use.Environments, func(u environmentUse) bool { return u.Ref.String() == member.Text })
		if names = append(names, member.Text); listed >= 0 {
			all = append(all, use.Environments[listed])
		} else {
			all = append(all, environmentUse{At: member.At, Ref: member, DeployToAll: true})
		}
	}
	if !use.DeployToAll && len(use.Environments) > 0 {
		all = use.Environments
	} else if !use.DeployToAll && len(use.Filters) == 0 && !c.inputs.Partial {
		c.faults.Errorf(use.Ref.At, diag.Required, "nothing says which of the group's environments to deploy to; add environments, filters or deployToAll: true")
	}
	places := c.environments(all, use.Filters, use.Provisioner)
	for _, at := range places {
		if at.group = document.Identifier; at.ref != "" && !slices.Contains(names, at.ref) {
			c.faults.Errorf(at.use.At, diag.Reference, "the group %q has no environment %q%s", at.group, at.ref, diag.Choices(at.ref, names))
		}
	}
	return places
}

func (c chooser) environments(uses []environmentUse, filters []filterKeys, provisioner *provisionerKeys) (places []*place) {
	start := len(*c.faults)
	for _, use := range uses {
		use.Provisioner = cmp.Or(use.Provisioner, provisioner)
		places = append(places, c.environment(use, filters, len(uses) > 1)...)
	}
	if len(places) == 0 && len(filters) > 0 && !c.alone && !(*c.faults)[start:].HasErrors() {
		c.faults.Errorf(c.stage.At, diag.Reference, "the filters of this stage leave no environment with an infrastructure; check their tags")
	}
	return places
}

// passes reports whether a document has the tags that the filters for its kind ask for.
func (c chooser) passes(filters []filterKeys, kind string, document *tree.Node) bool {
	return !slices.ContainsFunc(filters, func(filter filterKeys) bool {
		if filter.Type != "tags" || !slices.Contains(filter.Entities, kind) {
			return false
		}
		matches := 0
		for name, want := range filter.Spec.Tags {
			if have, want := document.Get("tags", name), c.early(want, c.stage); have != nil && (have.String() == want.String() || want.Unknown) {
				matches++
			}
		}
		return matches == 0 || filter.Spec.MatchType != "any" && matches < len(filter.Spec.Tags)
	})
}

// environment returns a place for each infrastructure that a stage takes in one environment.
func (c chooser) environment(use environmentUse, filters []filterKeys, oneOfMany bool) (places []*place) {
	uses := use.Infrastructures
	if use.Infrastructure != nil {
		uses = append(uses, *use.Infrastructure)
	}
	base, path := place{use: use, provisioner: use.Provisioner}, []string(nil)
	if use.UseFromStage != nil {
		taken := c.takePlace(use.UseFromStage)
		if taken == nil || len(uses) == 0 {
			return orNowhere(taken, base)
		}
		if taken.environment == nil {
			return []*place{&base}
		}
		base.ref, base.environment, base.use = taken.ref, taken.environment, taken.use
		if base.provisioner == nil {
			base.provisionedBy = taken.provisionedBy
		}
	} else {
		if base.environment = c.follow(kindEnvironment, c.project.ofKind(kindEnvironment), use.Ref, use.Inputs); base.environment == nil {
			return []*place{&base}
		}
		if filters = slices.Concat(filters, use.Filters); !c.passes(filters, "environments", base.environment) {
			return nil
		}
		if base.ref = base.environment.Get("identifier").String(); oneOfMany {
			path = []string{base.ref}
		}
		c.fill(base.environment, slices.Concat([]string{kindEnvironment}, path)...)
	}

	candidates := c.infrastructuresIn(base.environment)
	if use.DeployToAll || len(uses) == 0 && len(filters) > 0 {
		uses = c.allInfrastructures(candidates, uses, filters)
	}
	if len(uses) == 0 && len(filters) > 0 {
		return nil
	}
	if len(uses) == 0 && c.stage.Type == DeploymentStage && !c.inputs.Partial {
		c.faults.Errorf(use.At, diag.Required, "environment has no infrastructureDefinitions; add it")
	}
	// Its identifier may be made from the environment's.
	c.stage.Environment = &Environment{Meta: skippedMeta(base.environment), Type: environmentType(base.environment.Get("type").String())}
	defer func() { c.stage.Environment = nil }()
	for _, infrastructure := range uses {
		at := base
		if at.infrastructure = c.follow(kindInfrastructure, candidates, infrastructure.Identifier, infrastructure.Inputs); at.infrastructure != nil {
			own := slices.Concat([]string{kindInfrastructure}, path)
			if len(uses) > 1 {
				own = append(own, at.infrastructure.Get("identifier").String())
			}
			c.fill(at.infrastructure, own...)
		}
		places = append(places, &at)
	}
	if len(places) == 0 {
		return []*place{&base}
	}
	return places
}

func orNowhere(taken *place, base place) []*place {
	if taken == nil {
		return []*place{&base}
	}
	if base.provisioner != nil {
		taken.provisioner, taken.provisionedBy = base.provisioner, ""
	}
	return []*place{taken}
}

// allInfrastructures lists those of an environment that suit the stage, with the inputs that it has for any of them.
func (c chooser) allInfrastructures(candidates []*Entity, listed []infrastructureUse, filters []filterKeys) (uses []infrastructureUse) {
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(e *Entity) bool {
		kind := e.field("deploymentType")
		otherKind := kind != "" && c.stage.DeploymentType != "" && kind != c.stage.DeploymentType
		return e.body == nil || otherKind || !c.sees(e, "") || !c.passes(filters, "infrastructures", e.body)
	})
	for _, name := range slices.Compact(slices.Sorted(slices.Values(identifiers(candidates)))) {
		if at := slices.IndexFunc(listed, func(u infrastructureUse) bool { return u.Identifier.String() == name }); at >= 0 {
			uses = append(uses, listed[at])
		} else {
			uses = append(uses, infrastructureUse{Identifier: tree.NewScalar(c.stage.At, name)})
		}
	}
	return uses
}

// takePlace returns the place of an earlier stage, which is not provisioned again, or nil.
func (c chooser) takePlace(use *fromStage) *place {
	earlier := c.from(use)
	if earlier == nil {
		return nil
	}
	if len(earlier.targets.places) > 1 {
		c.faults.Errorf(use.Stage.At, diag.Reference, "the stage %q has several environments or infrastructures, so it is not clear which to take; name one here", use.Stage.Text)
		return nil
	}
	taken := *earlier.targets.places[0]
	if taken.provisioner != nil {
		taken.provisioner, taken.provisionedBy = nil, earlier.path
	}
	return &taken
}
