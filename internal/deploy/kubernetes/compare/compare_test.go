package compare

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

func thing(t *testing.T, fields string) *manifest.Object {
	t.Helper()
	if fields == "" {
		return nil
	}
	objects, err := manifest.Parse("test", "{apiVersion: v1, kind: Thing, metadata: {name: a}, "+fields+"}")
	if err != nil {
		t.Fatal(err)
	}
	return objects[0]
}

func TestFields(t *testing.T) {
	for name, c := range map[string]struct{ form, settled, live, want string }{
		"defaults and status":     {"spec: {a: 1}, status: {b: 1}", "", "spec: {a: 1, c: 2}, status: {b: 2}", ""},
		"zeros that are not kept": {`spec: {a: false, b: 0, c: "", d: [], e: {}, f: null}`, "", "spec: {c: filled, d: [1], f: 2}", ""},
		"a zero that was changed": {"spec: {suspend: false}", "", "spec: {suspend: true}", "spec.suspend false true"},
		"quantities":              {"spec: {resources: {cpu: 0.5, memory: 1024Mi, gpu: 1}}", "", "spec: {resources: {cpu: 500m, memory: 1Gi, gpu: '2'}}", "spec.resources.gpu 1 2"},
		"text is no quantity":     {"data: {limits: 1000m, empty: ''}", "", "data: {limits: '1'}", `data.empty "" (missing); data.limits 1000m 1`},
		"a webhook's change":      {"spec: {image: a}", "spec: {image: mirror/a}", "spec: {image: mirror/a}", ""},
		"a webhook's item":        {"spec: {l: [{name: a}]}", "spec: {l: [{name: a}, {name: b}]}", "spec: {l: [{name: c}, {name: b}]}", "spec.l[a] (present) (missing); spec.l[c] (missing) (present)"},
		"items by place":          {"spec: {args: [a, b]}", "", "spec: {args: [a, c, d]}", "spec.args[1] b c; spec.args[2] (missing) d"},
		"data for others to fill": {"data: {}", "", "data: {leader: me}", ""},
	} {
		var got []string
		for _, d := range (Released{Form: thing(t, c.form), Settled: thing(t, c.settled)}).fields(thing(t, c.live)) {
			got = append(got, d.Field+" "+d.Released+" "+d.Live)
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestMerged(t *testing.T) {
	for name, c := range map[string]struct{ live, previous, form, want string }{
		"defaults stay":       {"spec: {a: 1, b: 2}", "spec: {a: 1}", "spec: {a: 3, c: false}", "spec: {a: 3, b: 2}"},
		"dropped fields go":   {"spec: {a: 1, m: {x: 1, theirs: 2}}", "spec: {a: 1, m: {x: 1}}", "spec: {b: 1}", "spec: {b: 1, m: {theirs: 2}}"},
		"items by name":       {"l: [{name: a, d: 1}, {name: b}, {name: theirs}]", "l: [{name: a}, {name: b}]", "l: [{name: a, e: 1}, {name: c}]", "l: [{name: a, d: 1, e: 1}, {name: theirs}, {name: c}]"},
		"items by place":      {"l: [a, b, c]", "", "l: [a, d]", "l: [a, d]"},
		"respelt quantities":  {"resources: {cpu: 500m}", "", "resources: {cpu: 0.5}", "resources: {cpu: 500m}"},
		"a value turned zero": {"spec: {a: true, b: text}", "spec: {a: true, b: text}", "spec: {a: false, b: ''}", "spec: {a: false, b: ''}"},
	} {
		got := Merged(thing(t, c.live), thing(t, c.previous), thing(t, c.form))
		if diff := cmp.Diff(thing(t, c.want).Object, got.Object); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAMergedFormHasNoDrift(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var fields func(depth int) map[string]any
	fields = func(depth int) map[string]any {
		made := map[string]any{}
		for range random.IntN(4) {
			switch key := fmt.Sprint(random.IntN(3)); {
			case depth > 0 && key == "0":
				made["map"] = fields(depth - 1)
			case depth > 0 && key == "1":
				made["list"] = []any{fields(depth - 1), fields(depth - 1)}
			default:
				made[key] = random.Int64N(3)
			}
		}
		return made
	}
	object := func() *manifest.Object {
		o := manifest.Named("v1", "Thing", "", "a")
		o.Object["spec"] = fields(3)
		return o
	}
	for range 2000 {
		live, previous, form := object(), object(), object()
		merged := Merged(live, previous, form)
		if found := (Released{Form: form}).fields(merged); len(found) > 0 {
			t.Fatalf("%v merged into %v gives %v, which drifts: %v", form, live, merged, found)
		}
		if patched := Patched(live, cluster.Change(live, merged)); cluster.Differs(patched, merged) {
			t.Fatalf("the change from %v to %v leads to %v", live, merged, patched)
		}
	}
}
