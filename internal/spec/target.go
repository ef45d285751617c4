package spec

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/tree"
)

// target gives a stage its service, which may be nil, and its environment and infrastructure.
func (c *compiler) target(stage *Stage, d deployment, service *tree.Node, at *place) {
	if kind := d.deploymentType; kind.String() != "" && !kind.Unknown {
		stage.DeploymentType = kind.Text
		c.checkDeploymentType(kind.Text, kind.At)
	} else {
		stage.DeploymentType = ""
	}
	if service != nil {
		c.service(stage, service)
	}
	if stage.ProvisionedBy = at.provisionedBy; at.environment != nil {
		c.environment(stage, at)
	}
	if at.infrastructure != nil {
		c.infrastructure(stage, at.infrastructure)
	}
	c.applyOverrides(stage, d, service, at)
}

func (c *compiler) checkDeploymentType(name string, at diag.Pos) {
	if _, known := c.catalog.Deployments[name]; !known {
		c.faults.Errorf(at, diag.Unsupported, "Berth does not support the deployment type %q%s", name, diag.Choices(name, slices.Collect(maps.Keys(c.catalog.Deployments))))
	}
}

func (c *compiler) service(stage *Stage, body *tree.Node) {
	document := decode[serviceDocument](body, "the service", c.faults)
	definition := orEmpty(document.Definition.Spec, body.At)
	stage.Service = &Service{
		Meta:      document.meta(),
		Type:      cmp.Or(document.Definition.Type, stage.DeploymentType),
		Variables: c.variables(decode[[]variableKeys](definition.Get("variables"), "variables", c.faults)),
		Spec:      definition.Without("variables").Without("artifacts").Without("configFiles"),
	}
	stage.Service.addConfigFiles(decode[[]configFileItem](definition.Get("configFiles"), "configFiles", c.faults))
	c.artifacts(stage.Service, decode[artifactsKeys](definition.Get("artifacts"), "artifacts", c.faults))
	at := body.Where("serviceDefinition", "type")
	_, deployable := c.catalog.Deployments[stage.DeploymentType]
	switch {
	case stage.Service.Type == "" && (c.alone || body.HasUnknown()):
	case stage.Service.Type == "":
		c.faults.Errorf(at, diag.Required, "neither the service nor its stage has a deployment type; add serviceDefinition.type")
	case stage.DeploymentType == "":
		stage.DeploymentType = stage.Service.Type
		c.checkDeploymentType(stage.DeploymentType, at)
	case deployable && stage.DeploymentType != stage.Service.Type:
		c.faults.Errorf(at, diag.Invalid, "the service is of type %s, but the stage %q has the deploymentType %s; make them agree", stage.Service.Type, stage.Identifier, stage.DeploymentType)
	}
}

func (c *compiler) artifacts(service *Service, keys artifactsKeys) {
	primary := keys.Primary.artifactKeys
	if len(keys.Primary.Sources) > 0 {
		primary = keys.Primary.Sources[0]
	}
	if !primary.Type.IsEmpty() {
		service.Artifact = new(c.artifact(primary, "primary"))
	} else if keys.Primary.Ref != nil && keys.Primary.Ref.Unknown || primary.Template != nil {
		service.Artifact = &Artifact{Spec: &tree.Node{Kind: tree.Map, Unknown: true}}
	}
	for _, item := range keys.Sidecars {
		service.Sidecars = append(service.Sidecars, c.artifact(item.Sidecar, ""))
	}
}

func (c *compiler) artifact(keys artifactKeys, unnamed string) Artifact {
	artifact := Artifact{cmp.Or(keys.Identifier, unnamed), decode[string](keys.Type, "type", c.faults), orEmpty(keys.Spec, keys.At)}
	source, known := c.catalog.Artifacts[artifact.Type]
	if !known {
		if artifact.Type != "" && !keys.Type.Unknown {
			c.faults.Errorf(keys.Type.At, diag.Unsupported, "Berth does not support the artifact type %q%s", artifact.Type,
				diag.Choices(artifact.Type, slices.Collect(maps.Keys(c.catalog.Artifacts))))
		}
		return artifact
	}
	searched := source.PlanFor(artifact.Spec).Pattern
	for _, field := range artifact.Spec.Entries() {
		if strings.HasSuffix(field.Key, "Regex") && !field.Value.IsEmpty() && field.Key != searched {
			c.faults.Errorf(field.At, diag.Unsupported, "Berth does not support %s for an artifact of type %s; give the exact %s", field.Key, artifact.Type, strings.TrimSuffix(field.Key, "Regex"))
		}
	}
	return artifact
}

// Artifacts returns the primary artifact, if there is one, and the sidecars.
func (s *Service) Artifacts() []Artifact {
	if s.Artifact == nil {
		return s.Sidecars
	}
	return append([]Artifact{*s.Artifact}, s.Sidecars...)
}

func (s *Service) addConfigFiles(items []configFileItem) {
	for _, item := range items {
		file := ConfigFile{item.ConfigFile.Identifier, item.ConfigFile.Spec.Store}
		s.ConfigFiles = append(slices.DeleteFunc(s.ConfigFiles, func(other ConfigFile) bool { return other.Identifier == file.Identifier }), file)
	}
}

func (c *compiler) environment(stage *Stage, at *place) {
	document := decode[environmentDocument](at.environment, "the environment", c.faults)
	stage.Environment = &Environment{document.meta(), environmentType(document.Type), c.variables(document.Variables), at.group}
}

// environmentType also takes the spelling that Harness's pages show.
func environmentType(written string) string {
	return cmp.Or(strings.ReplaceAll(written, "-", ""), "PreProduction")
}

func (c *compiler) infrastructure(stage *Stage, body *tree.Node) {
	document := decode[infrastructureDocument](body, "the infrastructure", c.faults)
	definition := orEmpty(document.Spec, body.At)
	if document.Type == deploymentTemplate && !c.alone {
		definition = c.withTemplate(definition, stage)
	}
	infrastructure := &Infrastructure{
		Meta:      document.meta(),
		Path:      stage.Path + "/infrastructure",
		Exclusive: stage.Type == DeploymentStage && !document.AllowSimultaneousDeployments,
		Type:      document.Type,
		Variables: c.variables(decode[[]variableKeys](definition.Get("variables"), "variables", c.faults)),
		Spec:      definition.Without("provisioner"),
	}
	if name := c.early(definition.Get("provisioner"), stage); name != nil && !name.Unknown {
		infrastructure.Provisioner, infrastructure.At = decode[string](name, "provisioner", c.faults), name.At
	}
	stage.Infrastructure = infrastructure

	kind, known := c.catalog.Infrastructures[document.Type]
	for _, key := range slices.Sorted(maps.Keys(kind.Defaults)) {
		if definition.Kind == tree.Map && definition.Get(key) == nil {
			infrastructure.Spec = infrastructure.Spec.Clone().Set(key, tree.NewScalar(definition.At, kind.Defaults[key]))
		}
	}
	_, deployable := c.catalog.Deployments[stage.DeploymentType]
	switch {
	case document.Type == "":
	case !known:
		c.faults.Errorf(body.Where("type"), diag.Unsupported, "Berth does not support the infrastructure type %q%s", document.Type,
			diag.Choices(document.Type, slices.Collect(maps.Keys(c.catalog.Infrastructures))))
	case deployable && !slices.Contains(kind.Deployments, stage.DeploymentType):
		c.faults.Errorf(body.Where("type"), diag.Invalid, "%s serves the deployment type %s, but the stage %q deploys %s; choose another infrastructure",
			document.Type, strings.Join(kind.Deployments, " or "), stage.Identifier, stage.DeploymentType)
	case stage.Service != nil && len(document.ScopedServices) > 0 && !slices.Contains(document.ScopedServices, stage.Service.Identifier):
		c.faults.Errorf(body.Where("scopedServices"), diag.Invalid, "the infrastructure is not open to the service %q; add it to scopedServices", stage.Service.Identifier)
	}
}

// checkProvisionerName checks that the step which an infrastructure names can give it outputs.
func (c *compiler) checkProvisionerName(stage *Stage) {
	if stage.Infrastructure == nil || stage.Infrastructure.Provisioner == "" || stage.Partial || stage.ProvisionedBy != "" {
		return
	}
	var publishers []string
	for _, step := range AllSteps(stage.Provisioner.Steps) {
		if definition, known := c.catalog.Steps[step.Type]; step.IsLeaf() && (definition.Provisioner || !known) {
			publishers = append(publishers, step.Identifier)
		}
	}
	if name := stage.Infrastructure.Provisioner; !slices.Contains(publishers, name) {
		c.faults.Errorf(stage.Infrastructure.At, diag.Reference, "no step %q under environment.provisioner of the stage %q publishes outputs%s",
			name, stage.Identifier, cmp.Or(diag.Choices(name, publishers), "; add one, or remove this key"))
	}
}
