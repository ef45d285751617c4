// Package custom is the deployment type whose target is a set of variables, whose hosts a script
// lists, and whose steps are the author's own.
package custom

import (
	"slices"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/expr/functions"
	"github.com/berth-cd/berth/internal/shell"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// Type is that of the deployment, and of the infrastructure.
const Type = "CustomDeployment"

const scriptKey = "fetchInstancesScript"

type templateRef struct {
	TemplateRef  string `json:"templateRef" doc:"The deployment template's identifier."`
	VersionLabel string `json:"versionLabel" doc:"The deployment template's version."`
}

type serviceSpec struct {
	CustomDeploymentRef templateRef      `json:"customDeploymentRef" doc:"Names a deployment template. Only the infrastructure's counts."`
	Manifests           tree.Unsupported `json:"manifests"`
}

type infrastructureSpec struct {
	CustomDeploymentRef templateRef         `json:"customDeploymentRef" doc:"The deployment template whose spec.infrastructure has the keys and variables that are left out here."`
	Variables           []step.Variable     `json:"variables" doc:"The values that describe the target to the stage's steps."`
	Script              *instancesScript    `json:"fetchInstancesScript,omitempty" doc:"The script that FetchInstanceScript runs."`
	ListPath            string              `json:"instancesListPath,omitempty" doc:"The JsonPath of the list of instances in what the script writes; by default the whole."`
	Attributes          []instanceAttribute `json:"instanceAttributes,omitempty" doc:"The properties of an instance. instancename is its name."`
	Metadata            tree.Ignored        `json:"metadata,omitzero"`
}

type instancesScript struct {
	Store struct {
		Type string `json:"type" required:"true" enum:"Inline,Harness" unbuilt:"*" doc:"Inline takes spec.content, and Harness takes spec.files."`
		Spec struct {
			Content string   `json:"content,omitempty" doc:"The text of the script."`
			Files   []string `json:"files,omitempty" doc:"The script's path in the project."`
		} `json:"spec" doc:"The script, or where it is."`
	} `json:"store" required:"true" doc:"The script, which writes JSON to $INSTANCE_OUTPUT_PATH."`
	Metadata tree.Ignored `json:"metadata,omitzero"`
}

// Validate requires a store in the project to name one file.
func (s *instancesScript) Validate(n *tree.Node, faults *diag.List) {
	if files := s.Store.Spec.Files; s.Store.Type == source.ProjectStore && (len(files) != 1 || !step.Known(files[0])) {
		faults.Errorf(n.Where("store", "spec"), diag.Invalid, "the store must name one file, with no expression in its path; list it under files")
	}
}

// file is the script as a source, if it is a file.
func (s instancesScript) file() (from shell.Source, isFile bool) {
	if from.Type = s.Store.Type; from.Type == source.ProjectStore {
		from.Spec.File = s.Store.Spec.Files[0]
	}
	return from, from.Spec.File != ""
}

type instanceAttribute struct {
	At          diag.Pos     `json:"-"`
	Name        string       `json:"name" required:"true" doc:"The name under <+instance.host.properties>."`
	Path        string       `json:"jsonPath" required:"true" doc:"Where the value is in one instance."`
	Description tree.Ignored `json:"description,omitzero"`
}

// nameAttribute is the attribute that names an instance. Older templates call it hostname.
func (s infrastructureSpec) nameAttribute() string {
	for _, name := range []string{"instancename", "hostname"} {
		if slices.ContainsFunc(s.Attributes, func(a instanceAttribute) bool { return a.Name == name }) {
			return name
		}
	}
	return ""
}

// Deployment returns the deployment type.
func Deployment() step.Deployment {
	return step.Deployment{Type: Type, Schema: step.SchemaOf[serviceSpec](nil)}
}

// Infrastructure returns the infrastructure type.
func Infrastructure() step.Infrastructure {
	return step.Infrastructure{
		Type:        Type,
		Deployments: []string{Type},
		KeyFields:   [][]string{{"customDeploymentRef", "templateRef"}, {"customDeploymentRef", "versionLabel"}},
		Late:        []string{scriptKey},
		Schema:      step.SchemaOf(check),
	}
}

func check(c step.Checker, s infrastructureSpec) {
	step.CheckVariables(c, s.Variables)
	if s.Script == nil {
		return
	}
	if file, isFile := s.Script.file(); isFile {
		file.At = c.At(scriptKey, "store", "spec", "files")
		file.CheckFile(c, false)
	}
	checkPath := func(at diag.Pos, path string) {
		if _, err := functions.ParsePath(path); err != nil && step.Known(path) {
			c.Faults().Errorf(at, diag.Invalid, "%q: %v; write one such as metadata.name", path, err)
		}
	}
	checkPath(c.At("instancesListPath"), s.ListPath)
	for _, attribute := range s.Attributes {
		checkPath(attribute.At, attribute.Path)
	}
	if len(s.Attributes) > 0 && s.nameAttribute() == "" {
		c.Faults().Errorf(c.At("instanceAttributes"), diag.Required, "%v", errNoName)
	}
}
