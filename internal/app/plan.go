package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/engine"
	"github.com/berth-cd/berth/internal/flow"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/store"
)

// Unknown is how a plan words a value that only the run can tell.
const Unknown = "known after provisioning"

// Plan is what a run would do. Its JSON is public: fields may only be added.
type Plan struct {
	Pipeline string `json:"pipeline"`
	// Passes is false if a step could not be previewed, or a policy denies it.
	Passes bool       `json:"passes"`
	Steps  []PlanStep `json:"steps"`
	// Rollback is what would be done to undo all of it.
	Rollback    RollbackPreview `json:"rollback"`
	Diagnostics diag.List       `json:"diagnostics"`
}

// PlanStatus sums up a step of a Plan.
type PlanStatus string

const (
	Changes   PlanStatus = "changes"
	Unchanged PlanStatus = "unchanged"
	// Undecided is a step that needs something which only the run can tell.
	Undecided PlanStatus = "unknown"
	// Unseen is a step of a type that has no preview, such as a script.
	Unseen     PlanStatus = "not previewed"
	PassedOver PlanStatus = "skipped"
	Denied     PlanStatus = "denied"
	Faulty     PlanStatus = "failed"
)

// PlanStep is one step of a Plan.
type PlanStep struct {
	Path   string     `json:"path"`
	Type   string     `json:"type"`
	Status PlanStatus `json:"status"`
	// Reason says why the status is unknown or failed.
	Reason string `json:"reason,omitempty"`
	// Conditional says that only the run can tell whether the step will run at all.
	Conditional bool `json:"conditional,omitempty"`
	// Target is set for a stage's infrastructure.
	Target   []Mapping     `json:"target,omitempty"`
	Subjects []PlanSubject `json:"subjects,omitempty"`
}

// Mapping is one field of a target.
type Mapping = engine.Mapping

// PlanSubject is what a step would do to one state or release.
type PlanSubject struct {
	Name    string          `json:"name"`
	Kind    string          `json:"kind"`
	Changes []ledger.Change `json:"changes"`
	// DestroysData are the addresses whose data no rollback could bring back.
	DestroysData []string `json:"destroysData,omitempty"`
	// Asks are the reasons for which the step would wait for a person.
	Asks    []ledger.Concern `json:"asks,omitempty"`
	Diff    string           `json:"diff,omitempty"`
	Pending string           `json:"pending,omitempty"`
	// Rough says that the run's changes may be quite other than these, for the reason in Pending.
	Rough    bool     `json:"rough,omitempty"`
	Denials  []string `json:"denials,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Plan previews a pipeline, and changes nothing. What the tools say meanwhile goes to log.
// If the answer's Faults has errors, there is no plan.
func (a *App) Plan(ctx context.Context, request Request, log io.Writer) (Plan, Start, error) {
	leave, err := a.openOrBorrow(ctx)
	if err != nil {
		return Plan{}, Start{}, err
	}
	defer leave()
	start, definition, pins, err := a.prepare(ctx, request, false)
	if err != nil || start.Faults.HasErrors() {
		return Plan{}, start, err
	}
	foresight, err := a.engine().Preview(ctx, definition, pins, log)
	if err != nil {
		return Plan{}, start, err
	}
	plan := Plan{Pipeline: definition.Pipeline.Identifier, Passes: true, Steps: []PlanStep{}, Diagnostics: append(diag.List{}, start.Faults...)}
	root := flow.Build(foresight.Pipeline)
	for _, node := range root.Steps() {
		sight, reached := foresight.Steps[node.Path]
		if node.IsGate() && !reached {
			continue
		}
		planned := planStep(node, sight, reached)
		plan.Steps, plan.Passes = append(plan.Steps, planned), plan.Passes && planned.Status != Denied && planned.Status != Faulty
	}
	if plan.Rollback, err = a.foreseeRollback(ctx, foresight, root, plan.Steps); err != nil {
		return Plan{}, start, errors.New(foresight.Mask(err.Error()))
	}
	shown := func(text string) string {
		return strings.ReplaceAll(foresight.Mask(text), step.Placeholder, "("+Unknown+")")
	}
	return rewriteTexts(plan, shown), start, nil
}

// openOrBorrow opens the data or, if there is none, some that leave erases, since looking must not create any.
func (a *App) openOrBorrow(ctx context.Context) (leave func(), err error) {
	if exists, err := a.openIfExists(ctx); exists || err != nil {
		return func() {}, err
	}
	dir, err := os.MkdirTemp("", "berth-")
	if err != nil {
		return nil, err
	}
	if a.store, err = store.Open(ctx, store.Location{Home: store.Home(dir), Warn: a.data.Warn}, store.KeySource{Text: rand.Text() + rand.Text()}); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return func() {
		_ = a.store.Close()
		a.store, _ = nil, os.RemoveAll(dir)
	}, nil
}

func planStep(node *flow.Node, sight engine.Sight, reached bool) PlanStep {
	planned := PlanStep{Path: node.Path, Type: node.Type, Status: Unchanged, Conditional: sight.Maybe, Target: sight.Target}
	if node.IsGate() {
		planned.Path, planned.Type = node.Parent.Path, cmp.Or(node.Parent.Type, node.Type)
	}
	var changes, rough, denied bool
	for _, forecast := range sight.Forecasts {
		planned.Subjects = append(planned.Subjects, planSubject(forecast))
		changes, rough = changes || len(forecast.Changes) > 0, rough || isRough(forecast)
		denied = denied || len(forecast.Denials) > 0
	}
	switch {
	case !reached:
		planned.Status = PassedOver
	case sight.Error != "":
		planned.Status, planned.Reason = Faulty, sight.Error
	case denied:
		planned.Status = Denied
	case sight.Awaits != "":
		planned.Status, planned.Reason = Undecided, sight.Awaits
	case !sight.Previewed:
		planned.Status = Unseen
	case rough || slices.ContainsFunc(sight.Target, func(m Mapping) bool { return m.Unknown }):
		planned.Status = Undecided
	case changes:
		planned.Status = Changes
	}
	return planned
}

func isRough(f step.Forecast) bool { return f.Rough || f.Pending != "" && len(f.Changes) == 0 }

func planSubject(forecast step.Forecast) PlanSubject {
	subject := PlanSubject{
		Name: forecast.Key.String(), Kind: forecast.Key.Kind, Changes: append([]ledger.Change{}, forecast.Changes...),
		Asks: forecast.Guard.Review(forecast.Changes), Diff: forecast.Diff, Pending: forecast.Pending, Rough: isRough(forecast),
		Denials: forecast.Denials, Warnings: forecast.Warnings,
	}
	for _, c := range forecast.Changes {
		if c.Destroys() && c.HoldsData {
			subject.DestroysData = append(subject.DestroysData, c.Address)
		}
	}
	return subject
}
