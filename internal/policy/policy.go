// Package policy judges a JSON document by a project's Rego files, with Conftest's conventions.
package policy

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/berth-cd/berth/internal/diag"
)

// Set is policies that were compiled together. It is safe for concurrent use.
type Set struct {
	compiler *ast.Compiler
	data     storage.Store
	rules    []rule
}

// Verdict has the messages of the rules that hold, each after the name of its package.
type Verdict struct {
	Denials, Warnings []string
}

// With returns what either verdict says.
func (v Verdict) With(other Verdict) Verdict {
	join := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	return Verdict{join(v.Denials, other.Denials), join(v.Warnings, other.Warnings)}
}

// Evaluate gives the document to the policies as their input. Messages and errors may quote any of it.
func (s *Set) Evaluate(ctx context.Context, document []byte) (Verdict, error) {
	input, err := ast.ValueFromReader(bytes.NewReader(document))
	if err != nil {
		return Verdict{}, fmt.Errorf("reading what the policies are to judge: %w", err)
	}
	var verdict Verdict
	if len(s.rules) == 0 {
		verdict.Warnings = []string{noRules}
	}
	var mishaps []topdown.Error
	exceptions := map[string]any{}
	for _, r := range s.rules {
		if _, asked := exceptions[r.packageName()]; !asked {
			if exceptions[r.packageName()], err = s.value(ctx, r.pkg, "exception", input, &mishaps); err != nil {
				return Verdict{}, err
			}
		}
		if r.isExcepted(exceptions[r.packageName()]) {
			continue
		}
		value, err := s.value(ctx, r.pkg, r.name, input, &mishaps)
		if err != nil {
			return Verdict{}, err
		}
		list := &verdict.Denials
		if r.kind == "warn" {
			list = &verdict.Warnings
		}
		for _, item := range r.findings(value) {
			*list = append(*list, r.packageName()+": "+r.message(item))
		}
	}
	return verdict.With(Verdict{Warnings: warningsOf(mishaps)}), nil
}

// warningsOf words the first error of each call of a built-in function. OPA takes such a call for
// undefined, and policies written for Conftest rely on that, so it cannot be a denial.
func warningsOf(mishaps []topdown.Error) (warnings []string) {
	seen := map[diag.Pos]bool{}
	for _, mishap := range mishaps {
		if at := posOf(mishap.Location, diag.Pos{File: "policies"}); !seen[at] {
			seen[at] = true
			warnings = append(warnings, fmt.Sprintf("%s: %s; the call counts as undefined, so its rule may have let this pass", at, mishap.Message))
		}
	}
	return warnings
}

// value is nil for a rule that is undefined.
func (s *Set) value(ctx context.Context, pkg ast.Ref, name string, input ast.Value, mishaps *[]topdown.Error) (any, error) {
	query := ast.NewBody(ast.NewExpr(ast.ArrayTerm(ast.NewTerm(pkg.Append(ast.StringTerm(name))))))
	results, err := rego.New(rego.ParsedQuery(query), rego.Compiler(s.compiler), rego.Store(s.data), rego.ParsedInput(input), rego.BuiltinErrorList(mishaps)).Eval(ctx)
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("the policies were stopped: %w", ctx.Err())
	case err != nil:
		return nil, fmt.Errorf("a policy could not be evaluated: %w", err)
	case len(results) == 0:
		return nil, nil
	}
	return results[0].Expressions[0].Value.([]any)[0], nil
}

func (r rule) message(item any) string {
	if object, isObject := item.(map[string]any); isObject && object["msg"] != nil {
		item = object["msg"]
	}
	if item == true || item == "" {
		return r.name + " holds, and gives no message"
	}
	if text, isText := item.(string); isText {
		return text
	}
	encoded, _ := json.Marshal(item) // It came from JSON.
	return string(encoded)
}
