package spec

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
)

var testCatalog = step.Catalog{
	Steps: map[string]step.Definition{
		"Script":  {Traits: step.Traits{Timeout: 10 * time.Minute}},
		"Apply":   {Traits: step.Traits{Provisioner: true, Undo: "Unapply", Subject: "key"}},
		"Unapply": {Traits: step.Traits{Subject: "key"}},
		"Roll":    {Traits: step.Traits{Deploys: []string{"Boat"}, Undo: "Unroll"}},
		"Unroll":  {Traits: step.Traits{Deploys: []string{"Boat"}}},
	},
	Deployments:     map[string]step.Deployment{"Boat": {}, "Cart": {}},
	Infrastructures: map[string]step.Infrastructure{"Dock": {Deployments: []string{"Boat"}}},
}

const target = `service: {identifier: web, serviceDefinition: {type: Boat}}
---
environment: {identifier: qa}
---
infrastructureDefinition: {identifier: dock, environmentRef: qa, type: Dock}
`

type files map[string]string

func load(t testing.TB, content files) *Project {
	t.Helper()
	dir := t.TempDir()
	for name, text := range content {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	project, err := Load(dir, filepath.Join(dir, "data"))
	if err != nil {
		t.Fatal(err)
	}
	return project
}

func compile(t *testing.T, content files, inputs Inputs) Compiled {
	t.Helper()
	project := load(t, content)
	entity, faults := project.Pipeline("")
	if entity == nil {
		t.Fatal(faults)
	}
	return project.Compile(entity, testCatalog, inputs)
}

func mustCompile(t *testing.T, content files, inputs Inputs) *Pipeline {
	t.Helper()
	compiled := compile(t, content, inputs)
	if len(compiled.Faults) > 0 {
		t.Fatal(compiled.Faults)
	}
	return compiled.Pipeline
}

// pipeline puts each item of stages on a line of its own, from line 4.
func pipeline(stages ...string) string {
	return "pipeline:\n  identifier: p\n  stages:\n    - " + strings.Join(stages, "\n    - ") + "\n"
}

func custom(execution string) string {
	return "stage: {identifier: s, type: Custom, spec: {execution: {" + execution + "}}}"
}

func deploying(execution string) string {
	return "stage: {identifier: main, type: Deployment, spec: {service: {serviceRef: web}, " +
		"environment: {environmentRef: qa, infrastructureDefinitions: [{identifier: dock}]}, execution: {" + execution + "}}}"
}

const oneStep = "steps: [step: {identifier: a, type: Script}]"

// expectFaults requires exactly these faults, each given by the start of "code: message".
func expectFaults(t *testing.T, faults diag.List, want ...string) {
	t.Helper()
	faults = faults.Sorted()
	same := len(faults) == len(want)
	for i := 0; same && i < len(want); i++ {
		same = strings.HasPrefix(string(faults[i].Code)+": "+faults[i].Message, want[i])
	}
	if !same {
		t.Errorf("got %v\nwant %q", faults, want)
	}
}
