package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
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
	if err := r.foresee(ctx); err != nil {
		return step.Outcome{}, err
	}
	outcome, err := previewOutcome("ManifestDryRun", strings.Join(documents, "---\n"), !spec.EncryptYamlOutput, env)
	outcome.Summary = "dry run passed for " + count(len(r.Entries), "object")
	return outcome, err
}

func diff(ctx context.Context, env *step.Env, _ step.Common) (step.Outcome, error) {
	r, err := connect(ctx, env)
	if err != nil {
		return step.Outcome{}, err
	}
	if err := r.shapeAsLive(ctx); err != nil {
		return step.Outcome{}, err
	}
	if err := r.foresee(ctx); err != nil {
		return step.Outcome{}, err
	}
	var diffs []string
	for _, e := range r.Entries {
		if text := e.diff(); text != "" {
			diffs = append(diffs, text)
		}
	}
	outcome, err := previewOutcome("ManifestDiff", strings.Join(diffs, ""), true, env)
	outcome.Summary = fmt.Sprintf("%d of %s would change", len(diffs), count(len(r.Entries), "object"))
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
// differ from what is live only where the manifests do.
func (r *release) shapeAsLive(ctx context.Context) error {
	if err := r.readHistory(ctx); err != nil {
		return err
	}
	// Loading masks the secrets, perhaps rotated since, that went into what is live.
	before, since := r.history.standing().deployments().cutAtGood()
	_, older := before.cutAtGood()
	if _, err := slices.Concat(older, since).load(ctx, r.env); err != nil {
		return err
	}
	latest, _ := since.of(opRolling, opBlueGreen).last()
	rendered, err := r.renderAs(ctx, latest.Number)
	if err != nil {
		return err
	}
	number, color := latest.Number, ""
	if latest.Operation == opBlueGreen {
		live, err := r.liveRouting(ctx)
		if err != nil {
			return err
		}
		if serving, found := r.latestOn(colorOf(live.Primary)).last(); found {
			number, color = serving.Number, serving.Color
		}
	} else if number == 0 {
		if number, err = r.numberInUse(ctx, rendered.Numbered); err != nil {
			return err
		}
	}
	if number != latest.Number {
		if rendered, err = r.renderAs(ctx, number); err != nil {
			return err
		}
	}
	if configuration := r.fill(rendered, number); color != "" {
		if err := r.paintAsServing(ctx, configuration, color); err != nil {
			return err
		}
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

// foresee sets each entry's After to what the cluster would make of it, and changes nothing. What the
// cluster could judge only after other work, which the pipeline may yet do, is taken as written.
func (r *release) foresee(ctx context.Context) error {
	return each(r.Entries, func(e *entry) (err error) {
		e.After = e.Object
		if r.definesKindOf(e) {
			return nil
		}
		switch foreseen, err := r.Client.Preview(ctx, e.Object, e.Before); {
		case cluster.IsMissingNamespace(err):
			r.env.Logf("Warning: only the fields of %s are checked, since its namespace does not exist yet", r.Client.Name(e.Object))
		case cluster.IsImmutable(err):
			r.env.Logf("Warning: %v", err)
		case err != nil:
			return err
		default:
			e.After = foreseen
		}
		return nil
	})
}

// diff returns how After differs from Before, or "".
func (e *entry) diff() string {
	name := manifest.RefTo(e.Object).String()
	if e.Before == nil {
		return udiff.Unified("/dev/null", "new/"+name, "", manifest.Format(manifest.Redacted(e.Object, nil)))
	}
	before, after := cluster.Form(e.Before), cluster.Form(e.After)
	return udiff.Unified("live/"+name, "new/"+name, manifest.Format(manifest.Redacted(before, nil)), manifest.Format(manifest.Redacted(after, before)))
}
