package terraform

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

// foresight is what a preview learns of one module or unit.
type foresight struct {
	Forecast step.Forecast `json:"forecast"`
	// Outputs have step.Placeholder for what is unknown. They are nil if not even their names are known.
	Outputs   map[string]any `json:"outputs"`
	Sensitive [][]string     `json:"sensitive,omitempty"`
	// Settled says that applying it would leave the outputs as they are.
	Settled bool `json:"settled,omitempty"`
	// Printed is the plan's JSON, if there is a plan.
	Printed json.RawMessage `json:"printed,omitempty"`
	Unit    *unitConfig     `json:"unit,omitempty"`
	Skipped bool            `json:"skipped,omitempty"`
}

// readOutputs takes the outputs as an apply would leave them. A targeted plan speaks only of some.
func (f *foresight) readOutputs() error {
	parsed, err := parsePlan(f.Printed)
	if err != nil {
		return err
	}
	present, err := refreshedIn(f.Printed)
	if err != nil {
		return err
	}
	outputs := map[string]output{}
	maps.Copy(outputs, present.Values.Outputs)
	f.Outputs, f.Settled = map[string]any{}, true
	for name, change := range parsed.OutputChanges {
		f.Settled = f.Settled && change.Actions.NoOp()
		outputs[name] = output{withPlaceholders(change.After, change.AfterUnknown), isSensitive(parsed, name)}
	}
	for name, o := range outputs {
		// A state has no output that is null.
		if o.Value == nil {
			continue
		}
		if f.Outputs[name] = o.Value; o.Sensitive {
			f.Sensitive = append(f.Sensitive, []string{name})
		}
	}
	return nil
}

func isSensitive(parsed *tfjson.Plan, output string) bool {
	if parsed.Config != nil && parsed.Config.RootModule != nil {
		if declared := parsed.Config.RootModule.Outputs[output]; declared != nil && declared.Sensitive {
			return true
		}
	}
	return hasMark(parsed.OutputChanges[output].AfterSensitive)
}

// hasMark reports whether any part of a plan's marks is true.
func hasMark(marks any) bool {
	switch marks := marks.(type) {
	case map[string]any:
		for _, mark := range marks {
			if hasMark(mark) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(marks, hasMark)
	}
	return marks == true
}

// withPlaceholders fills in the parts of a value that a plan marks as unknown.
func withPlaceholders(value, unknown any) any {
	if !hasMark(unknown) {
		return value
	}
	fields, isObject := value.(map[string]any)
	marks, _ := unknown.(map[string]any)
	if !isObject || marks == nil {
		// Unknown members of a set may turn out to be one, so not even its length is sure.
		return step.Placeholder
	}
	for name, mark := range marks {
		if hasMark(mark) {
			fields[name] = withPlaceholders(fields[name], mark)
		}
	}
	return fields
}

// unknownIn returns the paths of the placeholders in outputs.
func unknownIn(outputs map[string]any) (paths [][]string) {
	for name, value := range outputs {
		if nested, isObject := value.(map[string]any); isObject {
			for _, rest := range unknownIn(nested) {
				paths = append(paths, append([]string{name}, rest...))
			}
		} else if value == step.Placeholder {
			paths = append(paths, []string{name})
		}
	}
	slices.SortFunc(paths, slices.Compare)
	return paths
}

// knownParts returns the paths of all but the placeholders in the value at a path, as those are no secret.
func knownParts(value any, path []string) (paths [][]string) {
	if value == step.Placeholder {
		return nil
	}
	fields, _ := value.(map[string]any)
	if unknownIn(fields) == nil {
		return [][]string{path}
	}
	for name, field := range fields {
		paths = append(paths, knownParts(field, append(slices.Clip(path), name))...)
	}
	return paths
}

// doubt says why the plan is only a rough one. No output of such a plan counts as known.
func (f *foresight) doubt(why string) {
	f.Forecast.Pending, f.Forecast.Rough, f.Settled = why, true, false
	for name := range f.Outputs {
		f.Outputs[name] = step.Placeholder
	}
}

// judge adds what policies say of the plan. If the run would judge another plan than this rough one, they only warn.
func (f *foresight) judge(ctx context.Context, env *step.Env, policies []string, final bool) error {
	if len(policies) == 0 || f.Printed == nil {
		return nil
	}
	verdict, err := verdictOn(ctx, env, f.Printed, policies)
	f.Forecast.Warnings = append(f.Forecast.Warnings, verdict.Warnings...)
	if final || f.Forecast.Pending == "" {
		f.Forecast.Denials = verdict.Denials
	} else {
		f.Forecast.Warnings = append(f.Forecast.Warnings, prefixed("denied unless the final plan differs: ", verdict.Denials)...)
	}
	return err
}

// appliedKind marks the plans by which a preview's steps tell later ones what they would have applied.
const appliedKind = Kind + " applied"

// note leaves a foresight for the later steps of the preview, as a saved plan or as one that was applied.
func (f foresight) note(ctx context.Context, env *step.Env, applied bool) error {
	body, err := json.Marshal(f)
	if err != nil {
		return err
	}
	key := f.Forecast.Key
	if applied {
		key.Kind = appliedKind
	}
	return env.SavePlan(ctx, ledger.Plan{Run: env.Run, Step: env.Path, Branch: env.Place.Branch, Key: key, Destroy: f.Forecast.Destroy, Body: body})
}

// foreseenChanges returns what the preview has so far found that its steps would change, this step included.
func foreseenChanges(ctx context.Context, env *step.Env) (changing []foresight, err error) {
	plans, err := env.Plans(ctx, env.Run)
	for _, p := range plans {
		if p.Key.Kind != appliedKind && p.Step != env.Path {
			continue
		}
		var f foresight
		if err = errors.Join(err, step.Unmarshal(p.Body, &f)); !f.Forecast.Idle || f.Forecast.Pending != "" {
			changing = append(changing, f)
		}
	}
	return changing, err
}

func afterProvisioning(format string, args ...any) string {
	return "known after provisioning, as " + strings.TrimSpace(fmt.Sprintf(format, args...))
}
