package hosts

import (
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

const (
	byName       = "HostNames"
	byAttributes = "HostAttributes"
)

type hostFilter struct {
	Type string `json:"type" required:"true" enum:"All,HostNames,HostAttributes" doc:"What the hosts are chosen by."`
	Spec struct {
		Value         *tree.Node `json:"value,omitempty" doc:"The names of the hosts, or a map of the attributes that they must have."`
		MatchCriteria string     `json:"matchCriteria,omitempty" enum:"ANY,ALL" doc:"Whether a host needs one of the attributes, which is the default, or all."`
	} `json:"spec" doc:"What the filter asks for."`
}

// Validate refuses a filter that asks for nothing, since that would deploy to every host or to none.
func (f *hostFilter) Validate(n *tree.Node, faults *diag.List) {
	switch {
	case n.HasUnknown():
	case f.Type == byName && len(f.names()) == 0:
		faults.Errorf(n.Where("spec", "value"), diag.Required, "the filter names no host; list some in spec.value, or make its type All")
	case f.Type == byAttributes && len(f.attributes()) == 0:
		faults.Errorf(n.Where("spec", "value"), diag.Required, "the filter has no attribute; put some in spec.value, as in {zone: a}, or make its type All")
	}
}

func (f hostFilter) names() (names hostNames) {
	tree.Decode(f.Spec.Value, "", &names, new(diag.List))
	return names
}

// attributes has the values that each attribute may have. As text, they are "KEY:VALUE" with commas.
func (f hostFilter) attributes() map[string][]string {
	wanted := map[string][]string{}
	for _, field := range f.Spec.Value.Entries() {
		var values hostNames
		tree.Decode(field.Value, "", &values, new(diag.List))
		wanted[field.Key] = append(values, field.Value.Text)
	}
	if len(wanted) > 0 {
		return wanted
	}
	for _, pair := range f.names() {
		if key, value, isPair := strings.Cut(pair, ":"); isPair {
			key = strings.TrimSpace(key)
			wanted[key] = append(wanted[key], strings.TrimSpace(value))
		}
	}
	return wanted
}

func (f hostFilter) admits(host step.Instance) bool {
	switch f.Type {
	case byName:
		return slices.Contains(f.names(), host.Name)
	case byAttributes:
		wanted, met := f.attributes(), 0
		for key, values := range wanted {
			if value, has := host.Properties[key]; has && slices.Contains(values, value) {
				met++
			}
		}
		return met == len(wanted) || met > 0 && f.Spec.MatchCriteria != "ALL"
	}
	return true
}
