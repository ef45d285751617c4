package terraform

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

// What a difference says in place of a value.
const (
	withheldValue = "(sensitive)"
	unsetValue    = "(not set)"
	unreleased    = "(not in the release)"
)

// findDrift plans the good revision again. What an apply would put back is what has drifted.
func findDrift(ctx context.Context, env *step.Env, good ledger.Revision) ([]step.Difference, error) {
	w, err := openRevision(ctx, env, "tf", good, step.ForCall, applyAction(false))
	if err != nil {
		return nil, err
	}
	defer w.close()
	targets := w.cfg.Targets
	if good.Targeted && len(good.Covers) > 0 {
		targets = good.Covers
	}
	p, err := w.plan(ctx, "plan", false, targets)
	if err != nil || p.Idle {
		return nil, err
	}
	recorded, err := w.recordedState(ctx, p.Name)
	if err != nil {
		return nil, err
	}
	printed, err := w.showJSON(ctx, p)
	if err != nil {
		return nil, err
	}
	refreshed, err := refreshedIn(printed)
	if err == nil {
		err = refuseOtherAccount(w.key, recorded.objects(), refreshed.objects())
	}
	if err != nil {
		return nil, err
	}
	// A value may have been copied to an attribute that is not marked.
	sensitive, err := sensitiveIn(printed)
	if err == nil {
		err = env.Hide(ctx, sensitive...)
	}
	if err != nil {
		return nil, err
	}
	return differencesIn(printed, refreshed.objects())
}

// recordedState is the state as it was last written, without a refresh.
func (w *workdir) recordedState(ctx context.Context, name string) (recorded shownState, err error) {
	printed, err := w.read(ctx, command{name: name + "-recorded", verb: "show", flags: []string{"-json"}})
	if err != nil {
		return recorded, err
	}
	if err := step.Unmarshal(printed, &recorded); err != nil {
		return recorded, fmt.Errorf("reading the state: %w", err)
	}
	return recorded, nil
}

func differencesIn(printed []byte, live map[string]object) (differences []step.Difference, err error) {
	parsed, err := parsePlan(printed)
	if err != nil {
		return nil, err
	}
	for _, resource := range parsed.ResourceChanges {
		c, action := resource.Change, changeOf(resource).Action
		switch {
		case resource.Mode != tfjson.ManagedResourceMode || action == ledger.Keep || action == ledger.Forget:
		case action == ledger.Create:
			differences = append(differences, step.Difference{Address: resource.Address, Live: step.Missing})
		case action == ledger.Delete:
			differences = append(differences, step.Difference{Address: resource.Address, Field: "(whole)", Released: unreleased, Live: "exists"})
		case resource.DeposedKey != "":
			differences = append(differences, step.Difference{Address: resource.Address, Field: "(deposed " + resource.DeposedKey + ")", Released: unreleased, Live: "exists"})
		default:
			if live[resource.Address].Tainted {
				differences = append(differences, step.Difference{Address: resource.Address, Field: "(status)", Released: "ready", Live: "tainted"})
			}
			whole := comparison{released: c.After, live: c.Before, unknown: c.AfterUnknown, marks: [2]any{c.BeforeSensitive, c.AfterSensitive}}
			differences = append(differences, whole.differences(resource.Address, "")...)
		}
	}
	return differences, nil
}

// comparison is a part of an object as released and as it is live, with the plan's marks for that part.
type comparison struct {
	released, live, unknown any
	marks                   [2]any
}

func (c comparison) differences(address, field string) (differences []step.Difference) {
	// What only an apply can tell was not set by the release, and providers disagree on how to say "nothing".
	if c.unknown == true || reflect.DeepEqual(c.released, c.live) || c.released == nil && isBlank(c.live) || c.live == nil && isBlank(c.released) {
		return nil
	}
	if parts := c.parts(); parts != nil && c.marks[0] != true && c.marks[1] != true {
		for _, name := range slices.Sorted(maps.Keys(parts)) {
			differences = append(differences, parts[name].differences(address, field+name)...)
		}
		return differences
	}
	d := step.Difference{Address: address, Field: strings.TrimPrefix(field, "."), Released: withheldValue, Live: withheldValue}
	if !hasMark(c.marks[:]) {
		d.Released, d.Live = describe(c.released), describe(c.live)
	}
	return []step.Difference{d}
}

// parts splits two objects, or two lists of one length. Anything else is compared whole.
func (c comparison) parts() map[string]comparison {
	released, live := partsOf(c.released), partsOf(c.live)
	_, isList := c.released.([]any)
	if released == nil || live == nil || reflect.TypeOf(c.released) != reflect.TypeOf(c.live) || isList && len(released) != len(live) {
		return nil
	}
	unknown, before, after := partsOf(c.unknown), partsOf(c.marks[0]), partsOf(c.marks[1])
	parts := map[string]comparison{}
	for _, side := range []map[string]any{released, live} {
		for name := range side {
			parts[name] = comparison{released[name], live[name], unknown[name], [2]any{before[name], after[name]}}
		}
	}
	return parts
}

// partsOf returns the members of an object or a list, each under what it adds to a field's name.
func partsOf(value any) map[string]any {
	parts := map[string]any{}
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			parts["."+name] = field
		}
	case []any:
		for i, item := range value {
			parts[fmt.Sprintf("[%d]", i)] = item
		}
	default:
		return nil
	}
	return parts
}

func isBlank(value any) bool {
	parts := partsOf(value)
	return parts != nil && len(parts) == 0 || value == "" || value == false || value == json.Number("0")
}

func describe(value any) string {
	if value == nil {
		return unsetValue
	}
	if text, isText := value.(string); isText && text != "" {
		return text
	}
	encoded, _ := json.Marshal(value) // It came from JSON.
	return string(encoded)
}
