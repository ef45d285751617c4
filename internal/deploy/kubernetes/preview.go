package kubernetes

import (
	"context"
	"fmt"
	"strings"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

// outputLimit bounds the text that a preview hands to later steps.
const outputLimit = 5 << 20

type dryRunSpec struct {
	step.Common
	EncryptYamlOutput bool `json:"encryptYamlOutput,omitempty" doc:"Makes the output a secret that has the data of Secrets in it. Otherwise that data is left out."`
}

func dryRun(ctx context.Context, env *step.Env, spec dryRunSpec) (step.Outcome, error) {
	r, err := connect(ctx, env)
	if err != nil {
		return step.Outcome{}, err
	}
	if err := r.renderUnnumbered(ctx, service.Request{}, nil); err != nil {
		return step.Outcome{}, err
	}
	var documents []string
	for _, e := range r.Entries {
		o := e.Object
		if !spec.EncryptYamlOutput {
			o = manifest.Redacted(o, nil)
		}
		documents = append(documents, manifest.Format(o))
	}
	if err := r.fit(ctx); err != nil {
		return step.Outcome{}, err
	}
	if _, err := r.foresee(ctx); err != nil {
		return step.Outcome{}, err
	}
	outcome, err := previewOutcome("ManifestDryRun", strings.Join(documents, "---\n"), !spec.EncryptYamlOutput, env)
	outcome.Summary = "dry run passed for " + count(len(r.Entries), "object")
	return outcome, err
}

func diff(ctx context.Context, env *step.Env, _ step.Common) (step.Outcome, error) {
	r, err := look(ctx, env)
	if err != nil {
		return step.Outcome{}, err
	}
	if err := r.shapeAsLive(ctx); err != nil {
		return step.Outcome{}, err
	}
	outlook, err := r.forecast(ctx)
	if err != nil {
		return step.Outcome{}, err
	}
	outcome, err := previewOutcome("ManifestDiff", outlook.Diff, true, env)
	changed := where(outlook.Changes, func(c ledger.Change) bool { return c.Action != ledger.Delete })
	outcome.Summary = fmt.Sprintf("%d of %s would change", len(changed), count(len(r.Entries), "object"))
	if deleted := len(outlook.Changes) - len(changed); deleted > 0 {
		outcome.Summary += fmt.Sprintf(", and %d would be deleted", deleted)
	}
	return outcome, err
}

// previewOutcome has a text as its output, under Harness's two spellings of the name.
func previewOutcome(name, text string, shown bool, env *step.Env) (step.Outcome, error) {
	if len(text) > outputLimit {
		return step.Outcome{}, fmt.Errorf("the result has %d bytes, and %s can hand on at most %d; split the service", len(text), env.Type, outputLimit)
	}
	other := strings.ToLower(name[:1]) + name[1:]
	outcome := step.Outcome{Outputs: map[string]any{name: text, other: text}}
	switch {
	case !shown:
		outcome.Sensitive = [][]string{{name}, {other}}
	case text != "":
		env.Logf("%s", text)
	}
	return outcome, nil
}

// shapeAsLive fills the entries as a release with the live one's number and colour would, so that they
// differ from what is live only where the manifests do. It prunes if the latest release did.
func (r *release) shapeAsLive(ctx context.Context) error {
	_, since := r.history.standing().deployments().cutAtGood()
	latest, _ := since.of(opRolling, opBlueGreen).last()
	rendered, err := r.renderAs(ctx, latest.Number)
	if err != nil {
		return err
	}
	number, color, err := r.liveShape(ctx, rendered.Numbered)
	if err == nil && number != latest.Number {
		rendered, err = r.renderAs(ctx, number)
	}
	if err != nil {
		return err
	}
	if configuration := r.fill(rendered, number); color != "" {
		err = r.paintAsServing(ctx, configuration, color)
	}
	switch {
	case err != nil || !latest.Pruning:
	case color != "":
		err = r.retireUnserved(ctx, color)
	case latest.Operation == opRolling:
		err = r.retireDropped(ctx, since, nil)
	}
	if err != nil {
		return err
	}
	return r.claim(ctx)
}

func (r *release) paintAsServing(ctx context.Context, configuration []*manifest.Object, color string) error {
	parts, err := r.findRouting()
	if err != nil {
		return err
	}
	serving, err := r.Client.Get(ctx, parts.workload(color))
	if err != nil {
		return err
	}
	if err := r.sizeLike(ctx, parts.Workload, serving); err != nil {
		return err
	}
	err = r.paint(parts, configuration, color, color)
	r.Entries = where(r.Entries, func(e *entry) bool { return e.Object != parts.Stage })
	return err
}
