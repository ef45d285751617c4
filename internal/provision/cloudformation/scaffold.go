package cloudformation

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/provision/cloudformation/template"
	"github.com/berth-cd/berth/internal/scaffold"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

var templateExtensions = []string{".yaml", ".yml", ".json", ".template"}

// FindSources is the step.Finder of templates.
func FindSources(s step.Survey) (found []step.Candidate) {
	for _, dir := range slices.Sorted(maps.Keys(s.Folders)) {
		// A template beside Terraform's files is likely to be that module's.
		inModule := slices.ContainsFunc(s.Folders[dir], func(name string) bool { return path.Ext(name) == ".tf" })
		for _, name := range s.Folders[dir] {
			if !slices.Contains(templateExtensions, path.Ext(name)) {
				continue
			}
			file := path.Join(dir, name)
			content, _ := s.Files.ReadFile(file)
			if text := tree.CleanText(content); strings.Contains(text, "AWS::") {
				if parsed, err := template.Parse(text); err == nil && len(parsed.Resources) > 0 {
					found = append(found, candidate(file, parsed, inModule))
				}
			}
		}
	}
	return found
}

// candidate guesses no stack's name, since a stack that has it would be changed.
func candidate(file string, parsed template.Template, unlikely bool) step.Candidate {
	p := &step.Provisioning{Open: parsed.Open, Settings: []string{"region", "stack"}, Step: func(name string, variables []string) string {
		fields := []string{
			"region: <+pipeline.variables.region>", "stackName: <+pipeline.variables.stack>",
			"templateFile: {type: " + remote + ", spec: {store: " + scaffold.Path(file) + "}}",
		}
		if len(variables) > 0 {
			fields = append(fields, "parameterOverrides:", scaffold.Indent("  - ", variables...))
		}
		return scaffold.Indent("", "type: CreateStack", "spec:", "  "+subject+": "+name, "  configuration:", scaffold.Indent("    ", fields...))
	}}
	for _, name := range slices.Sorted(maps.Keys(parsed.Parameters)) {
		if parameter := parsed.Parameters[name]; parameter.Required {
			p.Inputs = append(p.Inputs, step.Parameter{Name: name, Secret: parameter.NoEcho})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(parsed.Outputs)) {
		p.Outputs = append(p.Outputs, []string{name})
	}
	c := step.Candidate{Path: file, What: "a CloudFormation template", Unlikely: unlikely, Provisioning: p}
	if parsed.Open || slices.ContainsFunc(slices.Collect(maps.Values(parsed.Resources)), func(r template.Resource) bool { return strings.HasPrefix(r.Type, "AWS::IAM::") }) {
		c.Notes = []string{"It may need capabilities, such as CAPABILITY_IAM, which are yours to acknowledge; list them in the step's configuration."}
	}
	return c
}
