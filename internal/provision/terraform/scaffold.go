package terraform

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/provision/terraform/terragrunt"
	"github.com/berth-cd/berth/internal/provision/terraform/tfmodule"
	"github.com/berth-cd/berth/internal/scaffold"
	"github.com/berth-cd/berth/internal/step"
)

// FindSources is the step.Finder of root modules, and of Terragrunt's units and trees.
func FindSources(s step.Survey) []step.Candidate {
	units := surveyUnits(s)
	return slices.Concat(unitCandidates(s, units), rootModules(s, units))
}

// rootModules are those that no other calls, and that are not in a unit.
func rootModules(s step.Survey, units []string) (roots []step.Candidate) {
	modules, called := map[string]tfmodule.Module{}, map[string]bool{}
	for dir, names := range s.Folders {
		if !tfmodule.IsModule(names) {
			continue
		}
		// The check of the new project reports a fault in the one that is chosen.
		modules[dir], _ = tfmodule.Read(s.Files, dir, true)
		for _, call := range modules[dir].LocalCalls {
			called[path.Join(dir, call)] = true
		}
	}
	maps.DeleteFunc(modules, func(dir string, _ tfmodule.Module) bool { return called[dir] || slices.Contains(units, dir) })
	// Only a root module has a use for these.
	setsUp := func(dir string) bool { return modules[dir].Backend != nil || len(modules[dir].Providers) > 0 }
	dirs := slices.Sorted(maps.Keys(modules))
	hasRivals := len(units) > 0 || slices.ContainsFunc(dirs, func(dir string) bool { return setsUp(dir) && scaffold.IsLikely(dir) })
	for _, dir := range dirs {
		p := &step.Provisioning{Step: applyStep(false, dir, "")}
		for _, name := range tfmodule.Required(s.Files, dir) {
			p.Inputs = append(p.Inputs, step.Parameter{Name: name, Secret: slices.Contains(modules[dir].Sensitive, name)})
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(modules[dir].Outputs))) {
			p.Outputs = append(p.Outputs, []string{name})
		}
		unlikely := !setsUp(dir) && (hasRivals || scaffold.Through(dir, "modules"))
		roots = append(roots, step.Candidate{Path: dir, What: "a Terraform module", Unlikely: unlikely, Provisioning: p})
	}
	return roots
}

// surveyUnits leaves out a terragrunt.hcl that has units beneath it and no module, which is there to be included.
func surveyUnits(s step.Survey) []string {
	var all []string
	for _, dir := range slices.Sorted(maps.Keys(s.Folders)) {
		if names := s.Folders[dir]; slices.Contains(names, terragrunt.ConfigFile) || slices.Contains(names, terragrunt.ConfigFile+".json") {
			all = append(all, dir)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(dir string) bool { return len(unitsIn(all, dir)) > 1 && !tfmodule.IsModule(s.Folders[dir]) })
}

func unitsIn(units []string, dir string) []string {
	return slices.DeleteFunc(slices.Clone(units), func(unit string) bool { return !scaffold.Within(unit, dir) })
}

var dependencyBlock = regexp.MustCompile(`(?m)^\s*dependenc(y\s+"|ies\s*\{)`)

// unitCandidates has each unit, and the smallest folder around each set of them. Units that depend on
// each other belong together; others may well be environments, of which one must be chosen.
func unitCandidates(s step.Survey, units []string) (found []step.Candidate) {
	treeOf, joined := map[string]string{}, map[string]bool{}
	for _, unit := range units {
		for dir, held := unit, 1; ; dir = path.Dir(dir) {
			if members := unitsIn(units, dir); len(members) > held {
				if held = len(members); treeOf[unit] == "" {
					treeOf[unit] = dir
				}
				if !slices.ContainsFunc(found, func(c step.Candidate) bool { return c.Path == dir }) {
					found = append(found, step.Candidate{
						Path: dir, What: "a Terragrunt tree", Members: members, Provisioning: provisionUnits(s, dir, members, runAll),
						Notes: []string{"It applies the units " + strings.Join(members, ", ") + "."},
					})
				}
			}
			if dir == "." {
				break
			}
		}
		config, _ := s.Files.ReadFile(path.Join(unit, terragrunt.ConfigFile))
		joined[treeOf[unit]] = joined[treeOf[unit]] || treeOf[unit] != "" && dependencyBlock.Match(config)
	}
	for _, unit := range units {
		found = append(found, step.Candidate{
			Path: unit, What: "a Terragrunt unit", Unlikely: joined[treeOf[unit]], Members: []string{unit},
			Provisioning: provisionUnits(s, unit, []string{unit}, "RunModule"),
		})
	}
	return found
}

// provisionUnits asks for no inputs, since a unit gives its module its own.
func provisionUnits(s step.Survey, dir string, units []string, runType string) *step.Provisioning {
	p := &step.Provisioning{Step: applyStep(true, dir, runType)}
	for _, unit := range units {
		names, certain := terragrunt.Outputs(s.Files, unit, true)
		p.Open = p.Open || !certain
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			if unit == dir {
				p.Outputs = append(p.Outputs, []string{name})
			} else {
				p.Outputs = append(p.Outputs, []string{strings.TrimPrefix(unit, dir+"/"), name})
			}
		}
	}
	return p
}

func applyStep(units bool, dir, runType string) func(string, []string) string {
	return func(name string, variables []string) string {
		fields := []string{"configFiles: {store: " + scaffold.Path(dir) + "}"}
		if units {
			fields = append(fields, "moduleConfig: {terragruntRunType: "+runType+", path: .}")
		}
		if len(variables) > 0 {
			fields = append(fields, "variables:", scaffold.Indent("  - ", variables...))
		}
		return scaffold.Indent("", "type: "+family(units)+"Apply", "spec:", "  "+subject+": "+name,
			"  configuration:", "    type: "+inline, "    spec:", scaffold.Indent("      ", fields...))
	}
}
