package terraform

import (
	"fmt"
	"slices"

	"github.com/berth-cd/berth/internal/step"
)

// shownState is a state as `show -json` prints it. Within a plan, terraform-json would round its numbers.
type shownState struct {
	Values struct {
		Outputs map[string]output `json:"outputs"`
		Root    shownModule       `json:"root_module"`
	} `json:"values"`
}

type shownModule struct {
	Resources []object      `json:"resources"`
	Children  []shownModule `json:"child_modules"`
}

// object is one instance of a resource or of a data source.
type object struct {
	Address   string         `json:"address"`
	Mode      string         `json:"mode"`
	Type      string         `json:"type"`
	Values    map[string]any `json:"values"`
	Sensitive any            `json:"sensitive_values"`
	Tainted   bool           `json:"tainted"`
}

func (o object) isManaged() bool { return o.Mode == "managed" }

func (m shownModule) objects() []object {
	objects := slices.Clone(m.Resources)
	for _, child := range m.Children {
		objects = append(objects, child.objects()...)
	}
	return objects
}

// objects returns the state's objects by address.
func (s shownState) objects() map[string]object {
	objects := map[string]object{}
	for _, o := range s.Values.Root.objects() {
		objects[o.Address] = o
	}
	return objects
}

func (s shownState) sensitive() (values []string) {
	for _, o := range s.Values.Root.objects() {
		values = append(values, marked(o.Values, o.Sensitive)...)
	}
	for _, o := range s.Values.Outputs {
		values = append(values, marked(o.Value, o.Sensitive)...)
	}
	return values
}

// refreshedIn returns the state in a plan's JSON: what the plan found to be live.
func refreshedIn(printed []byte) (shownState, error) {
	var parsed struct {
		Prior shownState `json:"prior_state"`
	}
	if err := step.Unmarshal(printed, &parsed); err != nil {
		return parsed.Prior, fmt.Errorf("reading the plan: %w", err)
	}
	return parsed.Prior, nil
}
