package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The files of a new project.
const (
	projectFile = "berth.yaml"
	valuesFile  = "berth.values.yaml"
)

const customStage = `# If a step fails, the infrastructure goes back to what it was.
- stage:
    identifier: main
    type: Custom
    failureStrategies:
      - onFailure: {errors: [AllErrors], action: {type: StageRollback}}
    spec:
      execution:
        steps:
%s`

const deploymentStage = `# If a step fails, all that the stage has changed goes back. That needs no YAML.
- stage:
    identifier: main
    type: Deployment
    spec:
      service: {serviceRef: %s}
      environment:
        environmentRef: dev
        infrastructureDefinitions: [{identifier: target}]
%s      execution:
        steps:
          - step: {identifier: deploy, type: %s}
`

const deploymentDocuments = `---
# Where the service goes.%s
infrastructureDefinition:
  identifier: target
  environmentRef: dev
  type: %s
  spec:
%s---
# What is deployed.
service:
  identifier: %s
  serviceDefinition:
    type: %s
    spec:
%s---
environment: {identifier: dev, type: PreProduction}
`

var notInWord = regexp.MustCompile(`\W`)

func identifier(name string) string { return notInWord.ReplaceAllString(name, "_") }

// write fills the draft's files. Nothing of the user's goes into a comment.
func (d *drafter) write() error {
	text, provision := "pipeline:\n  identifier: release\n", ""
	if d.provisioning != nil {
		declared, passed := d.variables()
		if len(declared) > 0 {
			text += "  # Inputs: give them with --var NAME=VALUE, or write values here.\n  variables:\n" + Indent("    - ", declared...)
		}
		provision = "- step:\n" + Indent("    ", "identifier: provision", d.provisioning.Step(Quote(identifier(d.name)), passed))
	}
	text += "  stages:\n"
	if d.application == nil {
		d.Files = []File{{projectFile, text + Indent("    ", fmt.Sprintf(customStage, Indent("          ", provision)))}}
		return nil
	}

	var fields []string
	for _, field := range d.application.Fields {
		value, err := d.fill(field)
		if err != nil {
			return err
		}
		if value != "" {
			fields = append(fields, field.Key+": "+Quote(value))
		}
	}
	var hint, values string
	if provision != "" {
		hint, provision = " Any field may take an output, as <+provisioner.NAME>.", Indent("        ", "provisioner:", "  steps:", Indent("    ", provision))
	}
	if mappings := d.mappings(); len(mappings) > 0 {
		values, d.Files = valuesFile, []File{{valuesFile, valuesText(mappings)}}
		for _, m := range mappings {
			d.notef("The value %s is the output %s.", strings.Join(m.keys, "."), m.name)
		}
	}
	app, service := d.application, Quote(identifier(d.name))
	text += Indent("    ", fmt.Sprintf(deploymentStage, service, provision, app.Step))
	text += fmt.Sprintf(deploymentDocuments, hint, app.Infrastructure, Indent("    ", fields...), service, app.Deployment, Indent("      ", app.Service(values)))
	d.Files = slices.Insert(d.Files, 0, File{projectFile, text})
	return nil
}

// variables returns the YAML of the pipeline's variables, and of the provisioner's.
func (d *drafter) variables() (declared, passed []string) {
	declare := func(name string) {
		d.Inputs = append(d.Inputs, name)
		declared = append(declared, fmt.Sprintf("{name: %s, type: String, value: <+input>}", Quote(name)))
	}
	for _, name := range d.provisioning.Settings {
		declare(name)
	}
	for _, input := range d.provisioning.Inputs {
		name := identifier(input.Name)
		for slices.Contains(d.Inputs, name) || slices.Contains(d.Secrets, name) {
			name += "_"
		}
		if input.Secret {
			d.Secrets = append(d.Secrets, name)
			passed = append(passed, fmt.Sprintf("{name: %s, type: Secret, value: %s}", Quote(input.Name), Quote(name)))
			continue
		}
		declare(name)
		passed = append(passed, fmt.Sprintf("{name: %s, value: <+pipeline.variables.%s>}", Quote(input.Name), name))
	}
	return declared, passed
}
