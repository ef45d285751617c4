package policy

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// rule is one whose values are messages, such as deny or warn_tags.
type rule struct {
	pkg ast.Ref
	// name is kind, and then any suffix after an underscore.
	name, kind, suffix string
}

var ruleName = regexp.MustCompile(`^(deny|violation|warn)(?:_([a-zA-Z0-9]+(?:_[a-zA-Z0-9]+)*))?$`)

func rulesIn(modules map[string]*ast.Module) []rule {
	rules := map[string]rule{}
	for _, module := range modules {
		for _, written := range module.Rules {
			parts := ruleName.FindStringSubmatch(written.Head.Ref()[0].Value.String())
			// A function, or a constant such as deny_list, is only a helper.
			if parts == nil || len(written.Head.Args) > 0 || parts[2] != "" && isConstant(written) {
				continue
			}
			r := rule{module.Package.Path, parts[0], parts[1], parts[2]}
			rules[r.packageName()+" "+r.name] = r
		}
	}
	var sorted []rule
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		sorted = append(sorted, rules[name])
	}
	return sorted
}

func isConstant(r *ast.Rule) bool {
	return r.Head.Value != nil && r.Head.Value.IsGround() && r.Body.Equal(ast.NewBody(ast.NewExpr(ast.BooleanTerm(true))))
}

func (r rule) packageName() string { return strings.TrimPrefix(r.pkg.String(), "data.") }

// isExcepted reads a package's exception rule, which yields lists of suffixes.
func (r rule) isExcepted(exceptions any) bool {
	return slices.ContainsFunc(members(exceptions), func(suffixes any) bool { return slices.Contains(members(suffixes), any(r.suffix)) })
}

func members(collection any) []any {
	if object, isObject := collection.(map[string]any); isObject {
		return slices.Collect(maps.Values(object))
	}
	list, _ := collection.([]any)
	return list
}

// findings returns what a rule's value has against the input. Conftest heeds only sets and arrays.
// A plain deny of another shape is surely meant to deny too, while one with a suffix may be a helper.
func (r rule) findings(value any) []any {
	switch value := value.(type) {
	case []any:
		return value
	case map[string]any:
		if value["msg"] != nil && r.suffix == "" {
			return []any{value}
		}
		var found []any
		for key, member := range value {
			if member == true {
				found = append(found, key)
			} else if r.suffix == "" {
				found = append(found, r.findings(member)...)
			}
		}
		return found
	}
	if r.suffix != "" || value == nil || value == false || value == "" {
		return nil
	}
	return []any{value}
}
