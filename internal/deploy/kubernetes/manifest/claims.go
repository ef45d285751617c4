package manifest

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// FirstOrdinal returns the number in the name of a StatefulSet's first pod.
func FirstOrdinal(set *Object) int64 {
	start, _, _ := unstructured.NestedInt64(set.Object, "spec", "ordinals", "start")
	return start
}

// ClaimPrefixes returns how the names of a StatefulSet's volume claims start. A pod's ordinal follows.
func ClaimPrefixes(set *Object) (prefixes []string) {
	templates, _ := mapAt(set.Object, "spec")["volumeClaimTemplates"].([]any)
	for _, template := range templates {
		fields, _ := template.(map[string]any)
		prefixes = append(prefixes, (&Object{Object: fields}).GetName()+"-"+set.GetName()+"-")
	}
	return prefixes
}

// Claims names the volume claims of some pods of a StatefulSet, counted from its first, without the one at to.
func Claims(set *Object, from, to int64) (claims []*Object) {
	for _, prefix := range ClaimPrefixes(set) {
		for i := from; i < to; i++ {
			claims = append(claims, Named("v1", Claim, set.GetNamespace(), fmt.Sprint(prefix, FirstOrdinal(set)+i)))
		}
	}
	return claims
}
