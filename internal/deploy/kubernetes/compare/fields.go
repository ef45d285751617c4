package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/step"
)

const (
	present = "(present)"
	hidden  = "***"
)

var (
	// closedLists are those of a pod spec to which no default and no controller adds, even if a form lacks them.
	closedLists = []string{"containers", "initContainers", "env", "envFrom", "command", "args", "volumes", "volumeMounts"}
	// closedMaps are those in which a further key counts. One that a form leaves empty is for others to fill.
	closedMaps = []string{"data", "binaryData", "spec.selector"}
)

// walker collects the differences in one object.
type walker struct {
	kind  string
	found []step.Difference
}

// spot is one field, as the release wrote it, as the cluster first stored it, and as it is now.
type spot struct {
	path                   string
	keys                   []string
	written, settled, live any
}

func (s spot) field(key string) spot {
	path := strings.TrimPrefix(s.path+"."+key, ".")
	if strings.ContainsAny(key, "./[] ") {
		path = s.path + "[" + key + "]"
	}
	return spot{path, under(s.keys, key), mapOf(s.written)[key], mapOf(s.settled)[key], mapOf(s.live)[key]}
}

// fields returns the differences, without their address, in the fields that a release set.
func (r Released) fields(live *manifest.Object) []step.Difference {
	w := &walker{kind: manifest.KindOf(live)}
	form := cluster.Form(r.Form).Object
	form["metadata"] = map[string]any{"labels": mapOf(form["metadata"])["labels"], "annotations": mapOf(form["metadata"])["annotations"]}
	root := spot{written: form, live: live.Object}
	if r.Settled != nil {
		root.settled = r.Settled.Object
	}
	w.walk(root)
	return w.found
}

func (w *walker) walk(s spot) {
	last := ""
	if len(s.keys) > 0 {
		last = s.keys[len(s.keys)-1]
	}
	isClosed := slices.Contains(closedLists, last) && slices.Contains(s.keys, "template") && listOf(s.live) != nil
	switch {
	case mapOf(s.written) != nil:
		w.walkMap(s)
	case len(listOf(s.written)) > 0, isClosed:
		w.walkList(s)
	case s.written == nil, listOf(s.written) != nil, s.written == "" && !isText(s.keys) && last != "value":
	case !same(s.written, s.live, s.keys) && (s.settled == nil || !same(s.settled, s.live, s.keys)):
		w.add(s)
	}
}

func (w *walker) walkMap(s spot) {
	written := mapOf(s.written)
	for _, key := range slices.Sorted(maps.Keys(written)) {
		w.walk(s.field(key))
	}
	for _, key := range closedLists {
		if _, set := written[key]; !set {
			w.walk(s.field(key))
		}
	}
	isToken := w.kind == manifest.Secret && mapOf(s.live)["ca.crt"] != nil && mapOf(s.live)["token"] != nil
	if len(written) == 0 || !slices.Contains(closedMaps, s.path) || isToken {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(mapOf(s.live))) {
		if _, set := written[key]; !set && mapOf(s.settled)[key] == nil {
			w.add(s.field(key))
		}
	}
}

func (w *walker) walkList(s spot) {
	lists, _ := label(listOf(s.written), listOf(s.settled), listOf(s.live))
	written, settled, live := lists[0], lists[1], lists[2]
	item := func(name string) spot {
		return spot{s.path + "[" + name + "]", under(s.keys, ""), written.items[name], settled.items[name], live.items[name]}
	}
	for _, name := range written.order {
		if live.items[name] != nil {
			w.walk(item(name))
		} else if s.settled == nil || settled.items[name] != nil {
			w.add(item(name))
		}
	}
	for _, name := range live.order {
		if written.items[name] == nil && settled.items[name] == nil {
			w.add(item(name))
		}
	}
}

func (w *walker) add(s spot) {
	d := step.Difference{Field: s.path, Released: show(s.written), Live: show(s.live)}
	if w.kind == manifest.Secret && s.keys[0] == "data" {
		d = conceal(d)
	}
	w.found = append(w.found, d)
}

// show neither quotes nor shortens a text, which would hide a secret in it from masking.
func show(value any) string {
	switch value := value.(type) {
	case nil:
		return step.Missing
	case map[string]any:
		image, _ := value["image"].(string)
		text, _ := value["value"].(string)
		return cmp.Or(image, text, present)
	case []any:
		return present
	}
	return cmp.Or(fmt.Sprint(value), `""`)
}

// conceal leaves of a difference only whether each side has a value.
func conceal(d step.Difference) step.Difference {
	switch {
	case d.Released == step.Missing:
		d.Live = hidden
	case d.Live == step.Missing:
		d.Released = hidden
	default:
		d.Released, d.Live = hidden, hidden+" (changed)"
	}
	return d
}
