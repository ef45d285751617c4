package cloudformation

import (
	"maps"
	"regexp"
	"slices"

	"github.com/berth-cd/berth/internal/connect/aws"
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/policy"
	"github.com/berth-cd/berth/internal/provision/cloudformation/stack"
	"github.com/berth-cd/berth/internal/provision/cloudformation/template"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/step"
)

var (
	stackName    = regexp.MustCompile(`^[a-zA-Z][-a-zA-Z0-9]{0,127}$`)
	capabilities = []string{"CAPABILITY_IAM", "CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND"}
)

func (p stackPlace) check(c step.Checker, keys ...string) {
	aws.CheckTarget(c, p.ConnectorRef, p.Region, keys...)
	if p.StackName != "" && step.Known(p.StackName) && !stackName.MatchString(p.StackName) {
		c.Faults().Errorf(c.At(append(keys, "stackName")...), diag.Invalid, "%q cannot name a stack; use a letter, and then up to 127 letters, digits and hyphens", p.StackName)
	}
}

func checkCreate(c step.Checker, s createSpec) {
	config := s.Configuration
	config.check(c, "configuration")
	step.CheckVariables(c, config.ParameterOverrides)
	policy.Check(c, s.Policies)
	checkAmong(c, "capabilities", config.Capabilities, capabilities)
	checkAmong(c, "skipOnStackStatuses", config.SkipOnStackStatuses, stack.Statuses())
	if tags := config.Tags; tags != nil {
		checkPairs(c, textsOf(c, tags.Spec.Store, tags.Spec.Content, c.At("configuration", "tags")), template.Tags)
	}

	given, certain := map[string]diag.Pos{}, step.Known(c.Written("configuration", "parameterOverrides")) && step.Known(c.Written("configuration", "parameters"))
	for _, files := range config.Parameters {
		keys, complete := checkPairs(c, textsOf(c, &files.Store, nil, files.Store.At), template.Parameters)
		maps.Copy(given, keys)
		certain = certain && complete
	}
	for _, variable := range config.ParameterOverrides {
		given[variable.Name], certain = variable.At, certain && step.Known(variable.Name)
	}
	parsed, known := checkTemplate(c, config)
	if !known {
		return
	}
	declared := slices.Sorted(maps.Keys(parsed.Parameters))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if step.Known(name) && !slices.Contains(declared, name) {
			c.Faults().Errorf(given[name], diag.Reference, "the template has no parameter %q%s", name, diag.Choices(name, declared))
		}
	}
	for _, name := range declared {
		if _, isGiven := given[name]; certain && !isGiven && parsed.Parameters[name].Required {
			c.Faults().Errorf(c.At("configuration", "parameterOverrides"), diag.Required, "the template's parameter %q has no default; add it to parameterOverrides", name)
		}
	}
	if !parsed.Open {
		outputs := map[string]any{}
		for name := range parsed.Outputs {
			outputs[name] = expr.Unknown{}
		}
		c.Publishes(outputs)
	}
}

func checkAmong(c step.Checker, key string, values, allowed []string) {
	for _, value := range values {
		if step.Known(value) && !slices.Contains(allowed, value) {
			c.Faults().Errorf(c.At("configuration", key), diag.Invalid, "%s cannot have %q%s", key, value, diag.Choices(value, allowed))
		}
	}
}

// checkedText is a file or an inline text. One that cannot be had before the run is not readable.
type checkedText struct {
	at       diag.Pos
	text     string
	readable bool
}

func textsOf(c step.Checker, store *source.Store, otherwise expr.Text, at diag.Pos) (texts []checkedText) {
	if store == nil {
		return []checkedText{{at, otherwise.String(), otherwise.String() != ""}}
	}
	files, open := c.Open(*store)
	for _, path := range store.Paths() {
		found := checkedText{at: diag.Pos{File: path}}
		if open {
			found.text, found.readable = files.NeedRendered(store.At, path)
		}
		texts = append(texts, found)
	}
	return texts
}

// checkPairs returns the keys in some files, and whether that is sure to be all of them.
func checkPairs(c step.Checker, texts []checkedText, read func(expr.Text) (template.Pairs, error)) (keys map[string]diag.Pos, complete bool) {
	keys, complete = map[string]diag.Pos{}, len(texts) > 0
	for _, found := range texts {
		pairs, err := read(expr.Plain(found.text))
		if err != nil && found.readable && step.Known(found.text) {
			c.Faults().Errorf(found.at, diag.Syntax, "%v", err)
		}
		complete = complete && err == nil
		for key := range pairs {
			keys[key], complete = found.at, complete && step.Known(key)
		}
	}
	return keys, complete
}

func checkTemplate(c step.Checker, config stackConfiguration) (parsed template.Template, known bool) {
	file, at := config.TemplateFile, c.At("configuration", "templateFile")
	if address := file.Spec.TemplateURL; file.Type != inline && file.Type != remote {
		if _, err := aws.ParseObject(address); err != nil && address != "" && step.Known(address) {
			c.Faults().Errorf(c.At("configuration", "templateFile", "spec", "templateUrl"), diag.Invalid, "%v", err)
		}
		return parsed, false
	}
	if file.Type == inline {
		file.Spec.Store = nil
	}
	texts := textsOf(c, file.Spec.Store, file.Spec.TemplateBody, at)
	if len(texts) > 1 {
		c.Faults().Errorf(at, diag.Invalid, "%v", errSeveralTemplates)
	}
	if len(texts) != 1 || !texts[0].readable {
		return parsed, false
	}
	found := texts[0]
	parsed, err := template.Parse(found.text)
	switch {
	case !step.Known(found.text):
	case err != nil:
		c.Faults().Errorf(found.at, diag.Syntax, "the template cannot be used: %v", err)
	case len(found.text) > template.MaxInline && config.TemplateBucket == "":
		c.Faults().Errorf(at, diag.Limit, "%v", needsBucket("the template", found.text))
	}
	return parsed, err == nil
}

func checkDelete(c step.Checker, s deleteSpec) {
	s.Configuration.Spec.check(c, "configuration", "spec")
	if c.Setting().Provisions && s.Configuration.Type == inherited {
		c.Faults().Warnf(c.At(), diag.Invalid, "this deletes the stack before anything is deployed to it, as Harness's starter pipeline does; remove the step, or move it to the end of execution")
	}
}
