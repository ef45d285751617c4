package policy

import (
	"maps"
	"reflect"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/util"

	"github.com/berth-cd/berth/internal/diag"
)

// dataFile is JSON or YAML for policies to read. As in OPA, its folders say where under data it goes.
type dataFile struct {
	name  string
	under []string
	read  func() (string, bool)
}

// anyName stands for a name under data that a policy computes.
const anyName = ""

// readData loads only what the policies refer to, since their folder may hold test fixtures too.
func readData(files []dataFile, compiler *ast.Compiler, faults *diag.List) map[string]any {
	wanted := dataNames(compiler)
	isWanted := func(name string) bool { return wanted[name] != nil || wanted[anyName] != nil }
	data := map[string]any{"conftest": map[string]any{"file": map[string]any{"name": "plan.json", "dir": "."}}}
	for _, file := range files {
		if len(wanted) == 0 || len(file.under) > 0 && !isWanted(file.under[0]) {
			continue
		}
		at := diag.Pos{File: file.name}
		var value any
		if text, ok := file.read(); !ok {
			continue
		} else if err := util.Unmarshal([]byte(text), &value); err != nil {
			faults.Errorf(at, diag.Syntax, "%s; correct this file of data, or move it away from the policies", oneLine(err.Error()))
			continue
		}
		for _, folder := range slices.Backward(file.under) {
			value = map[string]any{folder: value}
		}
		object, _ := value.(map[string]any)
		maps.DeleteFunc(object, func(name string, _ any) bool { return !isWanted(name) })
		if clash := merge(data, object); clash != "" {
			faults.Errorf(at, diag.Duplicate, "another file gives data%s a different value; keep one of them", clash)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		isPackage := len(compiler.GetRulesWithPrefix(ast.DefaultRootRef.Append(ast.StringTerm(name)))) > 0
		if _, given := data[name]; !given && !isPackage && name != anyName {
			faults.Warnf(posOf(wanted[name], diag.Pos{}), diag.Reference, "nothing defines data.%s, so a rule that needs it never holds; add its file to policies", name)
		}
	}
	return data
}

// dataNames returns the names directly under data that policies read and no rule defines, each with a place where one does.
func dataNames(compiler *ast.Compiler) map[string]*ast.Location {
	names := map[string]*ast.Location{}
	for _, file := range slices.Sorted(maps.Keys(compiler.Modules)) {
		for _, r := range compiler.Modules[file].Rules {
			ast.WalkRefs(r, func(ref ast.Ref) bool {
				if !ref.HasPrefix(ast.DefaultRootRef) || len(compiler.GetRules(ref.GroundPrefix())) > 0 && len(ref.GroundPrefix()) > 1 {
					return false
				}
				var name ast.String
				if len(ref) > 1 {
					name, _ = ref[1].Value.(ast.String)
				}
				names[string(name)] = r.Location
				return false
			})
		}
	}
	return names
}

// merge returns the path of a value on which the two disagree, or "".
func merge(into, from map[string]any) string {
	for _, name := range slices.Sorted(maps.Keys(from)) {
		old, exists := into[name]
		oldFields, wasObject := old.(map[string]any)
		newFields, isObject := from[name].(map[string]any)
		switch {
		case !exists:
			into[name] = from[name]
		case wasObject && isObject:
			if clash := merge(oldFields, newFields); clash != "" {
				return "." + name + clash
			}
		case !reflect.DeepEqual(old, from[name]):
			return "." + name
		}
	}
	return ""
}
