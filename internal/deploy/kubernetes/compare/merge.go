package compare

import (
	"maps"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// Merged returns roughly what applying a form makes of a live object, without asking the cluster.
// What the previous form, which may be nil, set and this one does not is removed.
func Merged(live, previous, form *manifest.Object) *manifest.Object {
	var before any
	if previous != nil {
		before = previous.Object
	}
	return (&manifest.Object{Object: mapOf(merge(live.Object, before, form.Object, nil))}).DeepCopy()
}

func merge(live, previous, written any, keys []string) any {
	switch written := written.(type) {
	case map[string]any:
		return mergeMap(mapOf(live), mapOf(previous), written, keys)
	case []any:
		return mergeList(listOf(live), listOf(previous), written, keys)
	}
	if same(written, live, keys) {
		return live
	}
	return written
}

func mergeMap(live, previous, written map[string]any, keys []string) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, live)
	for key, old := range previous {
		if written[key] != nil || old == nil {
			continue
		}
		// Others may have added to a map.
		if rest := mergeMap(mapOf(live[key]), mapOf(old), nil, under(keys, key)); len(rest) > 0 {
			merged[key] = rest
		} else if !isZero(old) || !isZero(live[key]) {
			delete(merged, key)
		}
	}
	for key, value := range written {
		path := under(keys, key)
		// An empty text leaves a field to its default.
		unset := value == nil || !isText(path) && (live[key] == nil && isZero(value) || value == "" && isZero(previous[key]))
		if !unset {
			merged[key] = merge(live[key], previous[key], value, path)
		}
	}
	return merged
}

func mergeList(live, previous, written []any, keys []string) []any {
	lists, named := label(live, previous, written)
	have, had, want := lists[0], lists[1], lists[2]
	merged := []any{}
	for _, name := range have.order {
		if item, wanted := want.items[name]; wanted {
			merged = append(merged, merge(have.items[name], had.items[name], item, keys))
		} else if named && had.items[name] == nil {
			merged = append(merged, have.items[name])
		}
	}
	for _, name := range want.order {
		if _, present := have.items[name]; !present {
			merged = append(merged, want.items[name])
		}
	}
	return merged
}

// Patched returns an object, which may be nil, with a JSON merge patch applied.
func Patched(o *manifest.Object, patch map[string]any) *manifest.Object {
	if o == nil {
		return nil
	}
	return &manifest.Object{Object: patched(o.Object, patch)}
}

func patched(fields, patch map[string]any) map[string]any {
	result := map[string]any{}
	maps.Copy(result, fields)
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(result, key)
		case map[string]any:
			result[key] = patched(mapOf(fields[key]), value)
		default:
			result[key] = value
		}
	}
	return result
}
