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
	"time"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/engine"
	"github.com/berth-cd/berth/internal/flow"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/spec"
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
	Asks     []ledger.Concern `json:"asks,omitempty"`
	Diff     string           `json:"diff,omitempty"`
	Pending  string           `json:"pending,omitempty"`
	Denials  []string         `json:"denials,omitempty"`
	Warnings []string         `json:"warnings,omitempty"`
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
	var revisions []ledger.Revision
	for _, node := range root.Steps() {
		sight, reached := foresight.Steps[node.Path]
		if node.IsGate() && !reached {
			continue
		}
		planned := planStep(node, sight, reached)
		plan.Steps, plan.Passes = append(plan.Steps, planned), plan.Passes && planned.Status != Denied && planned.Status != Faulty
		for _, forecast := range sight.Forecasts {
			revision := forecast.Revision
			revision.ID, revision.Run, revision.Status, revision.Created = rand.Text(), foresight.ID, ledger.Pending, time.Now()
			if revision.Step = a.applier(foresight, root, node); revision.Step != "" {
				for _, applied := range foresight.Steps[revision.Step].Forecasts {
					revision.Guard = revision.Guard.With(applied.Guard)
				}
				revisions = append(revisions, revision)
			}
		}
	}
	began := func(path string) bool {
		return slices.ContainsFunc(plan.Steps, func(s PlanStep) bool { return s.Status != PassedOver && strings.HasPrefix(s.Path+"/", path+"/") })
	}
	plan.Rollback, err = a.previewRollback(ctx, foresight.Pipeline, undoSteps(root, began), revisions, true)
	return plan, start, err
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

// applier returns the path of the step that would carry out what a step foresees: itself or, for one that
// only plans, the next with the same subject that can be undone.
func (a *App) applier(foresight engine.Foresight, root, node *flow.Node) string {
	traits := a.Catalog.Steps[node.Type].Traits
	if traits.Undo != "" || traits.Subject == "" {
		return node.Path
	}
	subjects := map[string]string{}
	for _, stage := range spec.AllStages(foresight.Pipeline.Stages) {
		for _, s := range stage.Forward() {
			subjects[s.Path] = s.Spec.Get(traits.Subject).String()
		}
	}
	steps := root.Steps()
	for _, later := range steps[slices.Index(steps, node)+1:] {
		sight, reached := foresight.Steps[later.Path]
		own := slices.ContainsFunc(sight.Forecasts, func(f step.Forecast) bool { return !f.Idle })
		if reached && !own && a.Catalog.Steps[later.Type].Undo != "" && subjects[later.Path] == subjects[node.Path] {
			return later.Path
		}
	}
	return ""
}

func planStep(node *flow.Node, sight engine.Sight, reached bool) PlanStep {
	planned := PlanStep{Path: node.Path, Type: node.Type, Status: Unchanged, Conditional: sight.Maybe, Target: sight.Target}
	if node.IsGate() {
		planned.Path, planned.Type = node.Parent.Path, cmp.Or(node.Parent.Type, node.Type)
	}
	var changes, pending, denied bool
	for _, forecast := range sight.Forecasts {
		planned.Subjects = append(planned.Subjects, planSubject(forecast))
		changes, pending = changes || len(forecast.Changes) > 0, pending || forecast.Pending != ""
		denied = denied || len(forecast.Denials) > 0
	}
	switch {
	case !reached:
		planned.Status = PassedOver
	case sight.Error != "":
		planned.Status, planned.Reason = Faulty, sight.Error
	case sight.Awaits != "":
		planned.Status, planned.Reason = Undecided, sight.Awaits
	case !sight.Previewed:
		planned.Status = Unseen
	case denied:
		planned.Status = Denied
	case changes:
		planned.Status = Changes
	case pending || slices.ContainsFunc(sight.Target, func(m Mapping) bool { return m.Unknown }):
		planned.Status = Undecided
	}
	return planned
}

func planSubject(forecast step.Forecast) PlanSubject {
	worded := strings.NewReplacer(step.Placeholder, "("+Unknown+")")
	subject := PlanSubject{
		Name: forecast.Key.String(), Kind: forecast.Key.Kind, Changes: append([]ledger.Change{}, forecast.Changes...),
		Asks: forecast.Guard.Review(forecast.Changes), Diff: worded.Replace(forecast.Diff), Pending: worded.Replace(forecast.Pending),
		Denials: forecast.Denials, Warnings: forecast.Warnings,
	}
	for _, c := range forecast.Changes {
		if c.Destroys() && c.HoldsData {
			subject.DestroysData = append(subject.DestroysData, c.Address)
		}
	}
	return subject
}
