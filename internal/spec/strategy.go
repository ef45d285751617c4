package spec

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/tree"
)

// MaxCopies is the most that one loop may make.
const MaxCopies = 1000

// LoopNames are the names that expressions have only within a loop.
var LoopNames = []string{"matrix", "repeat", "strategy"}

type strategyKeys struct {
	Matrix         *tree.Node  `json:"matrix" doc:"Makes a copy for each combination of its lists, less those under exclude."`
	Repeat         *repeatKeys `json:"repeat" doc:"Makes a copy for each item, or a number of times."`
	Parallelism    *int        `json:"parallelism" doc:"Makes that many copies."`
	MaxConcurrency int         `json:"maxConcurrency" doc:"How many copies may run at once; by default all."`
	OnFailure      string      `json:"onFailure" enum:"RunAll,SkipQueued" doc:"With SkipQueued, no more copies start once one has failed. That is the default for a loop over hosts."`
}

type repeatKeys struct {
	At             diag.Pos     `json:"-"`
	Times          *int         `json:"times" doc:"How many copies to make."`
	Items          *tree.Node   `json:"items" doc:"The values, each of which one copy reads as <+repeat.item>."`
	PartitionSize  *int         `json:"partitionSize" doc:"Gives each copy that many items, as <+repeat.partition>."`
	Start          int          `json:"start" doc:"The first item to use, counted from 0."`
	End            *int         `json:"end" doc:"The item to stop before."`
	Unit           string       `json:"unit" enum:"Count,Percentage" doc:"Whether start, end and partitionSize are counts or percentages."`
	MaxConcurrency int          `json:"maxConcurrency" doc:"How many copies may run at once; by default all."`
	NodeName       tree.Ignored `json:"nodeName"`
}

// WithoutName returns a strategy less its nodeName, which is the one part that only a copy can evaluate.
func WithoutName(strategy *tree.Node) *tree.Node {
	if strategy.Kind != tree.Map {
		return strategy
	}
	less := *strategy
	less.Fields = slices.Clone(strategy.Fields)
	for i, field := range less.Fields {
		less.Fields[i].Value = field.Value.Without("nodeName")
	}
	return &less
}

// rollsOverHosts reports whether a strategy is one whose later batches a failure stops unless it says otherwise.
func rollsOverHosts(strategy *tree.Node) bool {
	return strategy.Get("onFailure").IsEmpty() && strings.Contains(strategy.Get("repeat", "items").String(), "output.hosts")
}

// ReadStrategy returns the copies that a strategy makes. It is given the strategy as written, and as
// resolved WithoutName. The result is of use only if resolved has nothing unknown, and there is no fault.
func ReadStrategy(written, resolved *tree.Node, faults *diag.List) Unrolled {
	start := len(*faults)
	keys := decode[strategyKeys](resolved, "strategy", faults)
	loop := Unrolled{Fan: Fan{Limit: keys.MaxConcurrency, SkipQueued: keys.OnFailure == "SkipQueued"}}
	forms := slices.DeleteFunc([]string{"matrix", "repeat", "parallelism"}, func(key string) bool { return resolved.Get(key).IsEmpty() })
	switch {
	case (*faults)[start:].HasErrors() || resolved.Unknown:
	case len(forms) != 1:
		faults.Errorf(resolved.At, diag.Invalid, "a strategy takes exactly one of matrix, repeat and parallelism")
	case resolved.HasUnknown():
	case keys.Repeat != nil:
		loop.Copies, loop.Limit = keys.Repeat.copies(faults), cmp.Or(keys.Repeat.MaxConcurrency, loop.Limit)
	case keys.Parallelism != nil:
		loop.Copies = counted(*keys.Parallelism, resolved.Where("parallelism"), faults)
	case isMap(keys.Matrix, "matrix", faults):
		loop.Copies, loop.Limit = matrixCopies(keys.Matrix, faults), cmp.Or(decode[int](keys.Matrix.Get("maxConcurrency"), "maxConcurrency", faults), loop.Limit)
	}
	if loop.Limit < 0 {
		faults.Errorf(resolved.At, diag.Invalid, "maxConcurrency is negative; write how many copies may run at once")
	}
	name := cmp.Or(written.Get("matrix", "nodeName"), written.Get("repeat", "nodeName"))
	for i := range loop.Copies {
		c := &loop.Copies[i]
		c.Iteration, c.Iterations = i, len(loop.Copies)
		if named, failed := tree.Resolve(name, &expr.Evaluator{Root: LoopValues([]*Copy{c})}); !name.IsEmpty() && len(failed) == 0 {
			c.Label = named.String()
		}
	}
	return loop
}

// LoopValues returns the names that are in force within copies, of which the outermost comes first.
func LoopValues(copies []*Copy) expr.Map {
	names, suffix := expr.Map{}, ""
	for _, c := range copies {
		if c.Pattern {
			for _, name := range LoopNames {
				names[name] = expr.Unknown{}
			}
			return names
		}
		if c.Iterations == 0 {
			continue
		}
		suffix += c.Suffix
		names["strategy"] = map[string]any{"iteration": Number(c.Iteration), "iterations": Number(c.Iterations), "identifierPostFix": suffix}
		for name, values := range map[string]*tree.Node{"matrix": c.Matrix, "repeat": c.Repeat} {
			// An inner matrix adds its axes to those of an outer one.
			merged, _ := names[name].(map[string]any)
			if merged == nil && values != nil {
				merged = map[string]any{}
				names[name] = merged
			}
			for _, field := range values.Entries() {
				merged[field.Key] = field.Value.Data()
			}
		}
	}
	return names
}

func tooMany(count int, at diag.Pos, faults *diag.List) bool {
	if count > MaxCopies {
		faults.Errorf(at, diag.Limit, "this loop makes more than %d copies; make it smaller, or split it", MaxCopies)
	}
	return count > MaxCopies
}

func counted(count int, at diag.Pos, faults *diag.List) (copies []Copy) {
	if count < 0 {
		faults.Errorf(at, diag.Invalid, "a loop cannot run %d times; write 0 or more", count)
	}
	if tooMany(count, at, faults) {
		return nil
	}
	for i := range count {
		copies = append(copies, Copy{Suffix: fmt.Sprint("_", i), Label: strconv.Itoa(i), Key: strconv.Itoa(i)})
	}
	return copies
}

// listOf also reads a list that is given as text: as JSON, or with commas.
func listOf(n *tree.Node, name string, faults *diag.List) []*tree.Node {
	if n != nil && n.Kind == tree.Scalar {
		if n = structured(n); n.Kind == tree.Scalar {
			n = n.Split(",")
		}
	}
	return decode[[]*tree.Node](n, name, faults)
}

func (r repeatKeys) copies(faults *diag.List) (copies []Copy) {
	if r.Times != nil {
		return counted(*r.Times, r.At, faults)
	}
	if r.Items == nil {
		faults.Errorf(r.At, diag.Required, "repeat has neither times nor items; add one")
	}
	items := listOf(r.Items, "items", faults)
	// A percentage is rounded up, so that slices which meet leave nothing out, and the first is not empty.
	scale := func(n int) int {
		if r.Unit == "Percentage" {
			n = (min(n, 100)*len(items) + 99) / 100
		}
		return min(n, len(items))
	}
	end, size := len(items), 1
	if r.End != nil {
		end = scale(*r.End)
	}
	if r.PartitionSize != nil {
		size = max(scale(*r.PartitionSize), 1)
	}
	if r.Start < 0 || scale(r.Start) > end || r.PartitionSize != nil && *r.PartitionSize < 1 {
		faults.Errorf(r.At, diag.Invalid, "repeat needs a start from 0 up to its end, and a partitionSize of at least 1")
		return nil
	}
	if items = items[scale(r.Start):end]; tooMany((len(items)+size-1)/size, r.At, faults) {
		return nil
	}
	for batch := range slices.Chunk(items, size) {
		name, value := "item", batch[0]
		if r.PartitionSize != nil {
			name, value = "partition", &tree.Node{Kind: tree.List, At: r.At, Items: batch}
		}
		text := textOf(value)
		copies = append(copies, Copy{Suffix: fmt.Sprint("_", len(copies)), Label: text, Key: url.QueryEscape(text), Repeat: tree.NewMap(name, value)})
	}
	return copies
}

func textOf(n *tree.Node) string {
	var parts []string
	for _, item := range n.Items {
		parts = append(parts, textOf(item))
	}
	for _, field := range n.Fields {
		parts = append(parts, field.Key+":"+textOf(field.Value))
	}
	if parts == nil {
		return n.Text
	}
	return strings.Join(parts, ",")
}

func matrixCopies(matrix *tree.Node, faults *diag.List) []Copy {
	copies := []Copy{{Matrix: &tree.Node{Kind: tree.Map, At: matrix.At}}}
	axes := matrix.Without("exclude").Without("maxConcurrency")
	if len(axes.Fields) == 0 {
		faults.Errorf(matrix.At, diag.Required, "the matrix has no axis; add one, such as region: [eu, us]")
		return nil
	}
	for _, axis := range axes.Fields {
		values := listOf(axis.Value, "the axis "+axis.Key, faults)
		if tooMany(len(copies)*len(values), matrix.At, faults) {
			return nil
		}
		var grown []Copy
		for _, c := range copies {
			for i, value := range values {
				grown = append(grown, Copy{
					Suffix: fmt.Sprint(c.Suffix, "_", i), Label: strings.TrimPrefix(c.Label+", "+textOf(value), ", "),
					Matrix: c.Matrix.Clone().Set(axis.Key, value),
				})
			}
		}
		copies = grown
	}
	for _, exclusion := range decode[[]*tree.Node](matrix.Get("exclude"), "exclude", faults) {
		if !isMap(exclusion, "an item of exclude", faults) {
			continue
		}
		for _, field := range exclusion.Fields {
			if axes.Get(field.Key) == nil {
				faults.Errorf(field.At, diag.Reference, "the matrix has no axis %q%s", field.Key, diag.Choices(field.Key, axes.Keys()))
				return nil
			}
		}
		copies = slices.DeleteFunc(copies, func(c Copy) bool {
			return !slices.ContainsFunc(exclusion.Fields, func(f tree.Field) bool { return textOf(f.Value) != textOf(c.Matrix.Get(f.Key)) })
		})
	}
	// The order of the axes, and of their values, is no part of a state's name.
	for i, c := range copies {
		pairs := url.Values{}
		for _, field := range c.Matrix.Fields {
			pairs.Set(field.Key, textOf(field.Value))
		}
		copies[i].Key = strings.ReplaceAll(pairs.Encode(), "&", ",")
	}
	return copies
}

// Number is a whole number as expressions have it.
func Number[T int | int64](n T) json.Number { return json.Number(strconv.FormatInt(int64(n), 10)) }
