package scaffold

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
)

// output is one that an expression can name.
type output struct {
	// name is as people write it, and last is its own, less its unit's.
	name, last string
	expression string
}

func (d *drafter) outputs() (list []output) {
	if d.provisioning == nil {
		return nil
	}
	for _, keys := range d.provisioning.Outputs {
		if expression, can := reference(keys); can {
			list = append(list, output{strings.Join(keys, "."), keys[len(keys)-1], expression})
		}
	}
	return list
}

func names(outputs []output) (names []string) {
	for _, o := range outputs {
		names = append(names, o.name)
	}
	return names
}

func filter[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}

// bare makes db_host, dbHost and db.host the same.
func bare(words ...string) string {
	return strings.ToLower(strings.NewReplacer("_", "", "-", "", ".", "").Replace(strings.Join(words, "")))
}

// guess returns the outputs that have one of a field's usual names or, failing that, end in one.
func guess(field step.TargetField, outputs []output) []output {
	having := func(suits func(name, usual string) bool) []output {
		return filter(outputs, func(o output) bool {
			return slices.ContainsFunc(field.Outputs, func(usual string) bool { return suits(o.last, usual) })
		})
	}
	if exact := having(func(name, usual string) bool { return bare(name) == bare(usual) }); len(exact) > 0 {
		return exact
	}
	return having(func(name, usual string) bool { return strings.HasSuffix(strings.ReplaceAll(name, "-", "_"), "_"+usual) })
}

// fill returns a field's value, which may be an expression, or "" to leave it out.
func (d *drafter) fill(field step.TargetField) (string, error) {
	if value := d.Values[field.Key]; value != "" {
		return value, nil
	}
	name, err := d.outputFor(field)
	switch {
	case err != nil:
		return "", err
	case name != None:
		return d.expressionOf(field, name)
	case field.Named:
		return d.name, nil
	case field.Otherwise != "":
		d.notef("The target has no %s, so %s.", field.Key, field.Otherwise)
		return "", nil
	case d.Ask != nil:
		return d.Ask(Question{Text: "What is the " + field.Key + "?", Default: field.Default})
	case field.Default == "":
		return "", fmt.Errorf("the target needs a %[1]s; give it with --set %[1]s=VALUE or --map %[1]s=OUTPUT", field.Key)
	}
	d.notef("Assumed that the %[1]s is %[2]q; --set %[1]s=VALUE or --map %[1]s=OUTPUT chooses.", field.Key, field.Default)
	return field.Default, nil
}

// outputFor returns the name of an output, or None.
func (d *drafter) outputFor(field step.TargetField) (string, error) {
	if given, isGiven := d.Outputs[field.Key]; isGiven {
		return cmp.Or(given, None), nil
	}
	all := d.outputs()
	guesses, needed := names(guess(field, all)), !field.Named && field.Otherwise == ""
	switch {
	case d.Ask != nil && (len(guesses) > 0 || needed && len(all) > 0):
		question := Question{Text: "Which output is the " + field.Key + "?", Choices: append(names(all), None)}
		if len(guesses) < 2 {
			question.Default = append(guesses, None)[0]
		}
		return d.Ask(question)
	case len(guesses) > 1:
		return "", fmt.Errorf("several outputs could be the %[1]s: %[2]s; choose one with --map %[1]s=OUTPUT, or --map %[1]s=none", field.Key, diag.Names(guesses))
	case len(guesses) == 1:
		d.notef("Assumed that the %[1]s is the output %[2]s; --map %[1]s=OUTPUT chooses.", field.Key, guesses[0])
		return guesses[0], nil
	}
	return None, nil
}

func (d *drafter) expressionOf(field step.TargetField, name string) (string, error) {
	all := d.outputs()
	matches := filter(all, func(o output) bool { return o.name == name })
	if len(matches) == 0 {
		matches = filter(all, func(o output) bool { return o.last == name })
	}
	typed, canBeNamed := reference(strings.Split(name, "."))
	switch {
	case d.provisioning == nil:
		return "", fmt.Errorf("--map takes an output, and there is no infrastructure; give a value with --set %s=VALUE", field.Key)
	case len(matches) == 1:
		return matches[0].expression, nil
	case len(matches) > 1:
		return "", fmt.Errorf("--map %s: %q could be any of %s; name one", field.Key, name, diag.Names(names(matches)))
	case d.provisioning.Open && canBeNamed:
		return typed, nil
	}
	return "", fmt.Errorf("--map %s: the infrastructure has no output %q%s", field.Key, name, diag.Choices(name, names(all)))
}

// mapping gives an output to a key of the values.
type mapping struct {
	keys []string
	output
}

// genericNames say too little of what they are of: a network's name is not a chart's.
var genericNames = strings.Fields(`address affinity annotations args arn command config count data description enabled endpoint
	env host hosts id image ingress ip key kind labels metadata name path port ports replicas resources secret secrets service
	size status tag tags tolerations type url value values version volumes`)

// mappings pairs only what is plain: an output with the whole path of one key or, if its name has
// several words, with the end of one. No key gets two, or lies beneath another that gets one.
func (d *drafter) mappings() (found []mapping) {
	values := slices.Clone(d.application.Values)
	slices.SortFunc(values, slices.Compare)
	values = slices.CompactFunc(values, slices.Equal)
	for _, o := range d.outputs() {
		if slices.Contains(genericNames, strings.ToLower(o.last)) {
			continue
		}
		keys := filter(values, func(keys []string) bool { return bare(keys...) == bare(o.last) })
		if len(keys) == 0 && strings.ContainsAny(o.last, "_-") {
			keys = filter(values, func(keys []string) bool { return bare(keys[len(keys)-1]) == bare(o.last) })
		}
		if len(keys) == 1 {
			found = append(found, mapping{keys[0], o})
		}
	}
	found = filter(found, func(m mapping) bool {
		return !slices.ContainsFunc(found, func(other mapping) bool {
			shared := min(len(m.keys), len(other.keys))
			return other.name != m.name && slices.Equal(m.keys[:shared], other.keys[:shared])
		})
	})
	slices.SortFunc(found, func(a, b mapping) int { return slices.Compare(a.keys, b.keys) })
	return found
}

// valuesText returns a values file. The mappings are sorted.
func valuesText(mappings []mapping) string {
	text := "# The provisioner's outputs, as values. json.format keeps each one's type, whatever characters it has.\n"
	var before []string
	for _, m := range mappings {
		last := len(m.keys) - 1
		for depth, key := range m.keys[:last] {
			if depth >= len(before) || !slices.Equal(before[:depth+1], m.keys[:depth+1]) {
				text += strings.Repeat("  ", depth) + Quote(key) + ":\n"
			}
		}
		text += strings.Repeat("  ", last) + Quote(m.keys[last]) + ": <+json.format(" + m.expression + ")>\n"
		before = m.keys
	}
	return text
}
