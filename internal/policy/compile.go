package policy

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage/inmem"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/source"
)

// withheld are the built-in functions that reach beyond a policy's input.
var withheld = []string{"http.send", "net.lookup_ip_addr", "opa.runtime"}

const noRules = "these policies have no rule named deny, violation or warn, so they allow everything; add one"

func capabilities() *ast.Capabilities {
	allowed := ast.CapabilitiesForThisVersion()
	allowed.Builtins = slices.DeleteFunc(allowed.Builtins, func(b *ast.Builtin) bool { return slices.Contains(withheld, b.Name) })
	// A JSON schema's $ref would otherwise be fetched.
	allowed.AllowNet = []string{}
	return allowed
}

// Compile reads files and folders as one set. It is nil if there is any error among the faults. Those
// that belong to no file are reported at the given position.
func Compile(files source.Tree, paths []string, at diag.Pos) (*Set, diag.List) {
	var faults diag.List
	found := collect(files, paths, at, &faults)
	allowed := capabilities()
	modules := map[string]*ast.Module{}
	for _, name := range slices.Sorted(maps.Keys(found.rego)) {
		modules[name] = parse(name, found.rego[name], allowed, &faults)
	}
	if faults.HasErrors() {
		return nil, faults
	}
	set := &Set{compiler: ast.NewCompiler().WithCapabilities(allowed), rules: rulesIn(modules)}
	if set.compiler.Compile(modules); set.compiler.Failed() {
		for _, fault := range set.compiler.Errors {
			faults.Errorf(posOf(fault.Location, at), diag.Invalid, "%s", explain(fault))
		}
		return nil, faults
	}
	if len(set.rules) == 0 {
		faults.Warnf(at, diag.Invalid, noRules)
	}
	data := readData(found.data, set.compiler, &faults)
	if faults.HasErrors() {
		return nil, faults
	}
	set.data = inmem.NewFromObject(data)
	return set, faults
}

func parse(name, text string, allowed *ast.Capabilities, faults *diag.List) *ast.Module {
	module, err := ast.ParseModuleWithOpts(name, text, ast.ParserOptions{RegoVersion: ast.RegoV1, ProcessAnnotation: true, Capabilities: allowed})
	if err == nil {
		return module
	}
	fix := "correct the Rego there"
	if _, err := ast.ParseModuleWithOpts(name, text, ast.ParserOptions{RegoVersion: ast.RegoV0, ProcessAnnotation: true}); err == nil {
		fix = "this is Rego v0, and Berth reads v1: write `deny contains msg if { … }`, or convert the file with `opa fmt --write --v0-v1`"
	}
	// What follows the first fault of a file mostly follows from it.
	first := &ast.Error{Message: err.Error()}
	if all, are := errors.AsType[ast.Errors](err); are && len(all) > 0 {
		first = all[0]
	} else if one, is := errors.AsType[*ast.Error](err); is {
		first = one
	}
	faults.Errorf(posOf(first.Location, diag.Pos{File: name, Line: 1, Column: 1}), diag.Syntax, "%s; %s", oneLine(first.Message), fix)
	return nil
}

func explain(fault *ast.Error) string {
	message := oneLine(fault.Message)
	function, isUndefined := strings.CutPrefix(message, "undefined function ")
	switch {
	case isUndefined && slices.Contains(withheld, function):
		return function + " is not available, as a policy may not reach the network or the environment; put what it needs in a data file"
	case isUndefined && strings.HasPrefix(function, "parse_") && strings.Contains(function, "config"):
		return function + " is a function of Conftest's own; keep it to files named *_test.rego, or use a data file"
	case isUndefined:
		return message + "; correct the name, or add the file that defines it to policies"
	case fault.Code == ast.UnsafeVarErr:
		return message + "; give it a value in the rule, or add the file that defines it to policies"
	}
	return message + "; correct the rule"
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func posOf(location *ast.Location, otherwise diag.Pos) diag.Pos {
	if location == nil || location.File == "" || location.Row == 0 {
		return otherwise
	}
	return diag.Pos{File: location.File, Line: location.Row, Column: location.Col}
}
