// Package compare tells how live objects differ from their manifests: what applying would change, and what has drifted.
package compare

import (
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
)

// quantityKeys are those at or beneath which the API server respells a number, as 0.5 to 500m.
var quantityKeys = []string{"resources", "hard", "limits", "overhead", "capacity", "sizeLimit", "divisor", "metrics"}

// same reports whether a value as written comes to a live one, which is nil if there is none. Keys lead to them.
func same(written, live any, keys []string) bool {
	switch {
	case reflect.DeepEqual(written, live):
		return true
	case live == nil:
		// The server stores most fields only if they are not zero.
		return isZero(written) && !isText(keys)
	case isNumber(written) && isNumber(live), !isText(keys) && slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(quantityKeys, key) }):
		a, errA := resource.ParseQuantity(fmt.Sprint(written))
		b, errB := resource.ParseQuantity(fmt.Sprint(live))
		return errA == nil && errB == nil && a.Cmp(b) == 0
	}
	return false
}

// isText reports whether keys lead into a map of the user's own texts, where even an empty one counts.
func isText(keys []string) bool {
	return len(keys) > 1 && slices.Contains([]string{"data", "binaryData", "labels", "annotations"}, keys[len(keys)-2])
}

func isNumber(value any) bool {
	switch value.(type) {
	case int64, float64:
		return true
	}
	return false
}

// isZero reports whether a value is zero, or holds nothing that is not.
func isZero(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, field := range value {
			if !isZero(field) {
				return false
			}
		}
		return true
	case []any:
		return len(value) == 0
	}
	return value == nil || reflect.ValueOf(value).IsZero()
}

func mapOf(value any) map[string]any {
	fields, _ := value.(map[string]any)
	return fields
}

func listOf(value any) []any {
	items, _ := value.([]any)
	return items
}

// labelled are the items of a list by what a path calls them, and those labels in order.
type labelled struct {
	order []string
	items map[string]any
}

// label calls the items of some versions of a list by their names if all have one of their own, or else by their places.
func label(lists ...[]any) (all []labelled, named bool) {
	by := func(labelOf func(int, any) string) bool {
		all = make([]labelled, len(lists))
		for l, list := range lists {
			all[l].items = map[string]any{}
			for i, item := range list {
				text := labelOf(i, item)
				if _, taken := all[l].items[text]; taken || text == "" {
					return false
				}
				all[l].order, all[l].items[text] = append(all[l].order, text), item
			}
		}
		return true
	}
	named = by(func(_ int, item any) string {
		name, _ := mapOf(item)["name"].(string)
		return name
	})
	if !named {
		by(func(i int, _ any) string { return fmt.Sprint(i) })
	}
	return all, named
}

func under(keys []string, key string) []string { return append(slices.Clip(keys), key) }
