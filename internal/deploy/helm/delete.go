package helm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/chart"
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

type deleteSpec struct {
	common
	ReleaseName  string   `json:"releaseName,omitempty" doc:"The release to uninstall; by default the infrastructure's."`
	CommandFlags []string `json:"commandFlags,omitempty" doc:"Flags for helm uninstall, in place of the chart's."`
	DryRun       bool     `json:"dryRun,omitempty" doc:"Lists what would be deleted, and changes nothing."`
}

// Validate refuses a name that came out empty, which would uninstall the infrastructure's release in its place.
func (s *deleteSpec) Validate(n *tree.Node, faults *diag.List) {
	s.common.Validate(n, faults)
	if name := n.Get("releaseName"); name.WasEvaluated() && name.IsEmpty() {
		faults.Errorf(name.At, diag.Invalid, "releaseName came out empty; give it a value, or remove the key to uninstall the infrastructure's release")
	}
}

func checkDelete(c step.Checker, s deleteSpec) {
	if err := chart.CheckReleaseName(s.ReleaseName); err != nil && s.ReleaseName != "" && step.Known(s.ReleaseName) {
		c.Faults().Errorf(c.At("releaseName"), diag.Invalid, "%v", err)
	}
	s.flags(c.At("commandFlags")).Check(c.Faults())
}

func (s deleteSpec) flags(at diag.Pos) (flags chart.Flags) {
	for _, text := range s.CommandFlags {
		flags = append(flags, chart.HelmFlag{At: at, Command: "Uninstall", Text: text})
	}
	return flags
}

// teardown is the Config of a ledger.Revision that uninstalls.
type teardown struct {
	// Latest is the UID of the revision that was the latest.
	Latest string `json:"latest"`
	// Service is set if only that one's part in the release has ended.
	Service string `json:"service,omitempty"`
}

func uninstall(ctx context.Context, env *step.Env, spec deleteSpec) (step.Outcome, error) {
	r, err := open(ctx, env, spec.ReleaseName, spec.common)
	if err != nil {
		return step.Outcome{}, err
	}
	h, err := r.settle(ctx)
	if err != nil {
		return step.Outcome{}, err
	}
	entry, begun, err := r.teardown(ctx, h)
	if err != nil {
		return step.Outcome{}, err
	}
	done := step.Outcome{Summary: "uninstalled release " + r.Release}
	if h.live() == nil {
		if !begun {
			return step.Outcome{Summary: fmt.Sprintf("release %s is not installed", r.Release)}, nil
		}
		entry.Succeeded = true
		return done, env.SaveRevision(ctx, entry)
	}
	if err := r.checkIdle(h); err != nil {
		return step.Outcome{}, err
	}
	doomed, err := r.doomed(ctx, h.latest())
	if err != nil {
		return step.Outcome{}, err
	}
	for _, m := range doomed {
		env.Logf("To delete: %s", r.Client.Name(m.live))
	}
	if spec.DryRun {
		return step.Outcome{Summary: fmt.Sprintf("dry run: release %s would be uninstalled", r.Release)}, nil
	}
	flags, err := r.flags("Uninstall", spec.flags(diag.Pos{}))
	if err != nil {
		return step.Outcome{}, err
	}
	if err := env.SaveRevision(ctx, entry); err != nil {
		return step.Outcome{}, err
	}
	if _, err := r.change(ctx, r.escort(h.latest()), "", "uninstall", flags); err != nil {
		return step.Outcome{}, err
	}
	entry.Succeeded = true
	return done, env.SaveRevision(ctx, entry)
}

// teardown returns the call's entry for the ledger, and whether it was made before the call was cut off.
func (r *release) teardown(ctx context.Context, h history) (entry ledger.Revision, begun bool, err error) {
	entry = r.env.NewRevision(r.key, "teardown")
	recorded, err := r.env.RunRevisions(ctx, r.env.Run)
	if err != nil {
		return entry, false, err
	}
	var config teardown
	if i := slices.IndexFunc(recorded, func(other ledger.Revision) bool { return other.ID == entry.ID }); i >= 0 {
		if err := errors.Join(r.checkKey(recorded[i].Key), json.Unmarshal(recorded[i].Config, &config)); err != nil {
			return entry, true, err
		}
		if h.live() != nil && h.latest().uid() != config.Latest {
			err = fmt.Errorf("somebody else has made revision %d of release %s since this step began to uninstall it, so it is left alone; see %s", h.latest().Number, r.Release, r.hint("history"))
		}
		return recorded[i], true, err
	}
	if len(h) > 0 {
		config.Latest = h.latest().uid()
	}
	entry.Destroy, entry.Changes = true, []ledger.Change{{Address: r.Release, Action: ledger.Delete}}
	entry.Config, err = json.Marshal(config)
	return entry, false, err
}

// doomed returns the live objects that Helm deletes with a revision. It goes by the manifest's resource policy, not the live object's.
func (r *release) doomed(ctx context.Context, v *revision) (members, error) {
	all, err := r.members(ctx, v.Manifest)
	return slices.DeleteFunc(all, func(m *member) bool { return m.live == nil || isKept(m.Object) }), err
}
