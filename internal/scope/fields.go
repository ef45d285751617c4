package scope

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/spec"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// fields is the step.Fields of an artifact or its connector.
type fields struct {
	stageView
	e       *expr.Evaluator
	name    string
	written *tree.Node
}

// strict holds even in a script, where "null" would name some other artifact.
func (f fields) strict() *expr.Evaluator {
	strict := *f.e
	strict.Root, strict.Lenient = f.root(), false
	return &strict
}

func (f fields) Written(keys ...string) *tree.Node { return f.written.Get(keys...) }

func (f fields) Text(keys ...string) (string, error) {
	if f.Written(keys...).IsEmpty() {
		return "", nil
	}
	return f.resolve(f.Written(keys...).Value(f.root()))
}

func (f fields) Secret(keys ...string) (string, error) {
	return f.resolve(f.secretNamed(f.Written(keys...).Value(f.root())))
}

func (f fields) resolve(value any) (string, error) {
	result, err := f.strict().Resolve(value)
	if err == nil && result.Unknown {
		err = step.ErrLater
	}
	return result.Text.String(), err
}

func (f fields) Decode(out any) error {
	resolved, failed := tree.Resolve(f.written, f.strict())
	switch {
	case len(failed) > 0:
		return expr.Errors{failed[0].Error}
	case resolved.HasUnknown():
		return step.ErrLater
	}
	var faults diag.List
	tree.Decode(resolved, f.name, out, &faults)
	return faults.Err()
}

// artifactReader is a step.Artifact.
type artifactReader struct {
	fields
	artifact spec.Artifact
}

func (v stageView) reader(a spec.Artifact, e *expr.Evaluator) artifactReader {
	return artifactReader{fields{v, e, "the artifact's spec", a.Spec}, a}
}

func (a artifactReader) Connector(ref, typ string) (step.Fields, error) {
	connector, found := a.Pipeline.Connectors[ref]
	own := fields{a.stageView, a.e, "the connector's spec", connector.Spec}
	if found && (connector.Type == typ || connector.Faults.HasErrors()) {
		return own, connector.Faults.Err()
	}
	refs := slices.DeleteFunc(slices.Collect(maps.Keys(a.Pipeline.Connectors)), func(ref string) bool { return a.Pipeline.Connectors[ref].Type != typ })
	return own, fmt.Errorf("there is no %s connector %q%s", typ, ref, cmp.Or(diag.Choices(ref, refs), "; add it"))
}

func (a artifactReader) Template(text string) any {
	return expr.Template{Text: text, Root: a.artifactNames(a.artifact)}
}

// Apart must itself stop a circle, since a new evaluator does not know how deep it is.
func (a artifactReader) Apart() (step.Artifact, error) {
	if slices.Contains(a.apart, a.written) {
		return nil, errors.New("the artifact cannot be looked up, as that needs its own answer; remove <+artifact…> from its spec and its connector")
	}
	inner := *a.Scope
	inner.apart = append(slices.Clip(a.apart), a.written)
	return stageView{&inner, a.of}.reader(a.artifact, &expr.Evaluator{Hide: a.e.Hide}), nil
}

func (a artifactReader) Ask(inquiry step.Inquiry) (step.Finding, error) {
	switch {
	case inquiry.Fault != nil:
		return step.Finding{}, inquiry.Fault
	case a.Artifact == nil:
		return step.Finding{}, step.ErrLater
	}
	return a.Artifact(inquiry)
}
