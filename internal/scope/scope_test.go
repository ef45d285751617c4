package scope

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/spec"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

func withName(identifier string) spec.Meta {
	return spec.Meta{Identifier: identifier, Name: strings.ToUpper(identifier)}
}

func variable(name, typ, value string) spec.Variable {
	return spec.Variable{Name: name, Type: typ, Value: tree.NewScalar(diag.Pos{}, value)}
}

// midRun sees from the step "use" of a stage whose provisioner steps have succeeded.
func midRun() Resolver {
	newStep := func(id, typ string) *spec.Step { return &spec.Step{Meta: withName(id), Path: "main/" + id, Type: typ} }
	stage := &spec.Stage{
		Meta: withName("main"), Type: "Deployment",
		Variables:   []spec.Variable{variable("where", "", "<+env.identifier>-<+infra.namespace>")},
		Service:     &spec.Service{Meta: withName("web"), Variables: []spec.Variable{variable("port", "", "80"), variable("mode", "", "own")}},
		Environment: &spec.Environment{Meta: withName("qa"), Variables: []spec.Variable{variable("port", "", "8080")}},
		Infrastructure: &spec.Infrastructure{
			Meta: withName("target"), Type: "Cluster",
			Spec: tree.Parse("i.yaml", []byte("{connectorRef: cluster1, namespace: <+provisioner.namespace>}"))[0].Root,
		},
		Provisioner: spec.Section{Steps: []*spec.Step{newStep("net", "Apply"), newStep("db", "Apply"), newStep("note", "Script")}},
		Execution:   spec.Section{Steps: []*spec.Step{newStep("use", "Script"), newStep("later", "Script")}},
	}
	progress := map[string]Progress{
		"main/net":  {Status: "SUCCEEDED", Outputs: map[string]any{"namespace": "apps", "id": "n"}},
		"main/db":   {Status: "SUCCEEDED", Outputs: map[string]any{"port": json.Number("5432"), "id": "d"}},
		"main/note": {Status: "SUCCEEDED", Outputs: map[string]any{"text": "hi"}},
	}
	r := Resolver{
		Stage: stage, Step: stage.Execution.Steps[0], Faults: new(diag.List),
		Scope: &Scope{
			Pipeline: &spec.Pipeline{Meta: withName("release"), Org: "acme", Stages: []*spec.Stage{stage}, Variables: []spec.Variable{
				variable("count", "Number", "2"), variable("code", "Number", "007"), variable("token", "Secret", "api"), variable("loop", "", "<+pipeline.variables.loop>"),
			}},
			Catalog: step.Catalog{
				Steps:           map[string]step.Definition{"Apply": {Traits: step.Traits{Provisioner: true}}, "Script": {}},
				Infrastructures: map[string]step.Infrastructure{"Cluster": {KeyFields: [][]string{{"connectorRef"}, {"namespace"}}}},
			},
			Run:      &Run{ID: "abc", Sequence: 7, Started: time.UnixMilli(1700000000123)},
			Progress: func(path string) Progress { return progress[path] },
			Secret:   func(ref string) (any, error) { return expr.Secret{Ref: ref, Value: "value-of-" + ref}, nil },
			File:     func(_ source.Store, path string) ([]byte, error) { return []byte(path + "\r\n"), nil },
		},
	}
	stage.Owner = r.Pipeline
	return r
}

func (r Resolver) text(written string) *tree.Node {
	return r.Resolve(tree.NewScalar(diag.Pos{}, written))
}

func TestNames(t *testing.T) {
	for written, want := range map[string]string{
		"<+INFRA_KEY>":          "8bab77169bd50686fbdebad025196f8e0ce9812b",
		"<+INFRA_KEY_SHORT_ID>": "8bab77",
		"<+org.identifier> <+pipeline.name> <+stage.name> <+step.name> <+service.name> <+env.name> <+infra.name>": "acme RELEASE MAIN USE WEB QA TARGET",
		"<+pipeline.executionId> <+pipeline.sequenceId + 1> <+pipeline.startTs>":                                  "abc 8 1700000000123",

		"<+pipeline.variables.count + 1> <+pipeline.variables.code>":      "3 007",
		"<+pipeline.variables.token>":                                     "value-of-api",
		"<+pipeline.stages.main.variables.where>":                         "qa-apps",
		"<+serviceVariables.port> <+serviceVariables.mode>":               "8080 own",
		"<+provisioner.port> <+spec.provisioner.steps.db.output.id>":      "5432 d",
		"<+stage.spec.provisioner.steps.db.status> <+steps.later.status>": "SUCCEEDED QUEUED",
		`<+fileStore.getAsString("/a/b")><+fileStore.getAsBase64("/c")>`:  "a/b\nYw0K",
	} {
		r := midRun()
		if got := r.text(written).Text; got != want || len(*r.Faults) > 0 {
			t.Errorf("%s is %q, want %q; %v", written, got, want, *r.Faults)
		}
	}
}

func TestFaults(t *testing.T) {
	for written, want := range map[string]string{
		"<+provisioner.id>":          `the steps "net" and "db" both publish "id"`,
		"<+provisioner.text>":        `provisioner has no "text"; it has id, namespace, port`,
		"<+steps.later.output.x>":    `the step "later" has no outputs at this point`,
		"<+steps.lator.status>":      `did you mean "later"?`,
		"<+pipeline.variables.loop>": "itself",
		"<+instance.name>":           "not repeated for each host",
		"<+matrix.env>":              `nothing is named "matrix"`,
	} {
		r := midRun()
		r.text(written)
		if err := r.Faults.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", written, err, want)
		}
	}
}

func TestSecretsStayReferences(t *testing.T) {
	r := midRun()
	encoded, err := json.Marshal(r.text("a <+pipeline.variables.token>").Rendered().References())
	if err != nil || strings.Contains(string(encoded), "value-of") || !strings.Contains(string(encoded), `"api"`) {
		t.Errorf("recorded as %s (%v)", encoded, err)
	}
}

func TestWhatCouldNotBeReadIsNoFurtherFault(t *testing.T) {
	r := midRun()
	r.Pipeline.Partial, r.Stage.Partial = true, true
	for _, written := range []string{"<+pipeline.stages.other.status>", "<+steps.group.steps.a.output.x>", "<+provisioner.other>"} {
		if !r.text(written).Unknown || len(*r.Faults) > 0 {
			t.Errorf("%s is known, or drew %v", written, *r.Faults)
		}
	}
}
