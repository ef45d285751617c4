package spec

import (
	"slices"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/tree"
)

// deploymentTemplate is the type of a template, and of the infrastructures that it describes.
const deploymentTemplate = "CustomDeployment"

type deploymentTemplateKeys struct {
	Infrastructure *tree.Node   `json:"infrastructure" required:"true" doc:"Keys and variables for each infrastructure that names the template."`
	Execution      tree.Ignored `json:"execution"`
	Metadata       tree.Ignored `json:"metadata"`
}

// withTemplate lays an infrastructure's spec over that in the deployment template which it names.
// A template that the project lacks is missed only by a step that needs something of it.
func (c *compiler) withTemplate(own *tree.Node, stage *Stage) *tree.Node {
	ref := c.early(own.Get("customDeploymentRef", "templateRef"), stage)
	_, identifier := splitReference(ref.String())
	if !slices.ContainsFunc(c.project.ofKind(kindTemplate), func(e *Entity) bool { return e.Identifier == identifier }) {
		return own
	}
	defer c.leaveTemplates(len(c.templates))
	body := c.template(ref, c.early(own.Get("customDeploymentRef", "versionLabel"), stage), deploymentTemplate)
	if body == nil {
		stage.Partial = true
		return own
	}
	merged := decode[deploymentTemplateKeys](body, "the template's spec", c.faults).Infrastructure
	if !isMap(merged, "the template's infrastructure", c.faults) {
		return own
	}
	variables := slices.DeleteFunc(slices.Clone(merged.Get("variables").Elements()), func(declared *tree.Node) bool {
		at := slices.IndexFunc(own.Get("variables").Elements(), func(given *tree.Node) bool { return itemName(given) == itemName(declared) })
		if at >= 0 {
			c.checkAgainstInput(own.Get("variables").Items[at].Get("value"), declared)
		}
		return at >= 0
	})
	for _, declared := range variables {
		value := declared.Get("value")
		switch input, isInput, _ := expr.ParseInput(value.String()); {
		case isInput && input.HasDefault:
			declared.Set("value", tree.NewScalar(value.At, input.Default))
		case isInput:
			c.faults.Errorf(own.At, diag.Required, "the template %q leaves the variable %q to its infrastructures; add it to variables", ref.Text, itemName(declared))
			declared.Set("value", tree.NewScalar(value.At, ""))
		}
	}
	for _, field := range own.Entries() {
		merged.Set(field.Key, field.Value)
	}
	merged.At = own.At
	return merged.Set("variables", &tree.Node{Kind: tree.List, At: own.At, Items: append(variables, own.Get("variables").Elements()...)})
}

// checkAgainstInput holds a value that is written out to the rules of the template's variable.
func (c *compiler) checkAgainstInput(value, declared *tree.Node) {
	input, isInput, _ := expr.ParseInput(declared.Get("value").String())
	if !isInput || value.IsEmpty() || value.Unknown || expr.Contains(value.Text) {
		return
	}
	if err := input.Check(value.Text); err != nil {
		c.faults.Errorf(value.At, diag.Input, "the variable %q: %v", itemName(declared), err)
	}
}

// deploymentTemplateAlone makes an infrastructure of a template, so that it is checked as one.
func (c *compiler) deploymentTemplateAlone(stage *Stage, body *tree.Node) {
	written := decode[deploymentTemplateKeys](body, "the template's spec", c.faults).Infrastructure
	if isMap(written, "the template's infrastructure", c.faults) {
		chooser{c, stage, c.path}.fill(written)
		stage.Infrastructure = &Infrastructure{Meta: stage.Meta, Path: "infrastructure", Type: deploymentTemplate, Spec: written}
	}
}
