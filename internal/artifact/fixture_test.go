package artifact_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth-cd/berth/internal/artifact"
	"github.com/berth-cd/berth/internal/catalog"
	"github.com/berth-cd/berth/internal/check"
	"github.com/berth-cd/berth/internal/engine"
	"github.com/berth-cd/berth/internal/spec"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/store"
	"github.com/berth-cd/berth/internal/testbed"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

const project = `pipeline:
  identifier: release
  stages:
    - stage:
        identifier: main
        type: Deployment
        spec:
          service: {serviceRef: shop}
          environment: {environmentRef: qa, infrastructureDefinitions: [{identifier: rack}]}
          execution: {steps: [step: {identifier: fetch, type: Fetch, spec: {}}]}
---
environment: {identifier: qa}
---
infrastructureDefinition: {identifier: rack, environmentRef: qa, type: CustomDeployment, spec: {}}
---
service: {identifier: shop, serviceDefinition: {type: CustomDeployment, spec: {artifacts: {primary: ARTIFACT}}}}
---
`

// bench is the real engine and catalog, and a step that fetches the artifact as one that copies it would.
type bench struct {
	*engine.Engine
	t         *testing.T
	connector string
	// recorded, if it is set, is fetched in the place of the stage's own artifact.
	recorded *step.ArtifactFile
	last     fetched
}

type fetched struct {
	file    step.ArtifactFile
	content string
	// names are the values of some expressions.
	names string
	// failure is the class and the message of what went wrong, or the faults of the check.
	failure string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBench(t *testing.T, connector string) *bench {
	s, err := store.Open(t.Context(), store.Location{Home: store.Home(t.TempDir())}, store.KeySource{Text: strings.Repeat("key", 12)})
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	b := &bench{Engine: &engine.Engine{Store: s, Catalog: catalog.New()}, t: t, connector: connector}
	b.Catalog.Steps["Fetch"] = step.Type[step.Common]{
		Traits: step.Traits{Type: "Fetch"},
		Check:  func(c step.Checker, _ step.Common) { c.ArtifactFile(c.At()) },
		Run: func(ctx context.Context, env *step.Env, _ step.Common) (step.Outcome, error) {
			if failure := step.FailureOf(b.fetch(ctx, env)); failure != nil {
				b.last.failure = string(failure.Class) + ": " + failure.Message
			}
			return step.Outcome{}, nil
		},
	}.Define()
	return b
}

func (b *bench) fetch(ctx context.Context, env *step.Env) (err error) {
	if b.recorded != nil {
		b.last.file = *b.recorded
	} else if b.last.file, err = env.Artifact(ctx); err != nil {
		return err
	}
	from, err := env.Download(ctx, b.last.file)
	if err != nil {
		return err
	}
	var content bytes.Buffer
	if _, err := artifact.Save(ctx, from, b.last.file, &content); err != nil {
		return err
	}
	names, err := env.Evaluate(ctx, "<+artifact.tag>|<+artifact.metadata.fileName>|<+artifact.path>", nil)
	b.last.content, b.last.names = content.String(), names.Text.String()
	return err
}

// run checks and runs the pipeline with that primary artifact.
func (b *bench) run(primary string) fetched {
	b.t.Helper()
	ctx, dir := b.t.Context(), b.t.TempDir()
	must(b.t, os.WriteFile(filepath.Join(dir, "all.yaml"), []byte(strings.Replace(project, "ARTIFACT", primary, 1)+b.connector), 0o600))
	loaded, err := spec.Load(dir, "")
	must(b.t, err)
	compiled := loaded.Compile(loaded.Pipelines()[0], b.Catalog, spec.Inputs{})
	if faults := slices.Concat(compiled.Faults, check.Pipeline(ctx, compiled.Pipeline, check.Options{Catalog: b.Catalog, Dir: dir}).Faults); len(faults) > 0 {
		return fetched{failure: "check: " + string(faults[0].Code) + ": " + faults[0].Message}
	}
	id := strings.ToLower(rand.Text())
	must(b.t, b.Store.CreateRun(ctx, id, "ann", store.Definition{Pipeline: compiled.Pipeline}))
	b.last = fetched{}
	must(b.t, b.Drive(ctx, id))
	if b.last == (fetched{}) {
		b.last.failure = "before the step"
	}
	return b.last
}

func (b *bench) wantFile(primary, content, names string) step.ArtifactFile {
	b.t.Helper()
	got := b.run(primary)
	if got.failure != "" || got.content != content || names != "" && got.names != names {
		b.t.Errorf("%s:\ngot %+v\nwant %q, %q", primary, got, content, names)
	}
	return got.file
}

// wantFailure requires the failure to start with the first text, and to hold the others.
func (b *bench) wantFailure(primary, start string, parts ...string) {
	b.t.Helper()
	got := b.run(primary).failure
	for _, part := range append(parts, "") {
		if !strings.HasPrefix(got, start) || !strings.Contains(got, part) {
			b.t.Errorf("%s:\ngot %q\nwant %q, %q", primary, got, start, parts)
			return
		}
	}
}
