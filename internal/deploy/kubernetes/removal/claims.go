package removal

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// Set is what tells the volume claims that a StatefulSet made, even once it is gone.
type Set struct {
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	Prefixes  []string          `json:"prefixes"`
	Labels    map[string]string `json:"labels,omitempty"`
	Created   time.Time         `json:"created"`
}

// SetsAmong returns those of some live objects that make volume claims.
func SetsAmong(live ...*manifest.Object) (sets []Set) {
	for _, o := range live {
		if o != nil && manifest.KindOf(o) == manifest.StatefulSet && len(manifest.ClaimPrefixes(o)) > 0 {
			selector, _, _ := unstructured.NestedStringMap(o.Object, "spec", "selector", "matchLabels")
			sets = append(sets, Set{o.GetNamespace(), o.GetName(), manifest.ClaimPrefixes(o), selector, o.GetCreationTimestamp().Time})
		}
	}
	return sets
}

func (s Set) names(claim *manifest.Object) bool {
	return claim.GetNamespace() == s.Namespace && slices.ContainsFunc(s.Prefixes, func(prefix string) bool {
		ordinal, found := strings.CutPrefix(claim.GetName(), prefix)
		_, err := strconv.ParseUint(ordinal, 10, 31)
		return found && err == nil
	})
}

// made tells a claim from one that the set only took up. The controller leaves no mark but the selector's labels.
func (s Set) made(claim *manifest.Object) bool {
	byHand := slices.ContainsFunc(claim.GetManagedFields(), func(owner metav1.ManagedFieldsEntry) bool {
		wrote := owner.Subresource == "" && owner.FieldsV1 != nil && strings.Contains(owner.FieldsV1.String(), `"f:accessModes"`)
		return wrote && (owner.Operation == metav1.ManagedFieldsOperationApply || strings.HasPrefix(owner.Manager, "kubectl"))
	})
	return s.names(claim) && !byHand && !claim.GetCreationTimestamp().Time.Before(s.Created) &&
		labels.SelectorFromSet(s.Labels).Matches(labels.Set(claim.GetLabels()))
}

// withClaims adds to a release's own objects the claims that its sets made, and takes away a set that would delete others.
func (r *Removal) withClaims(ctx context.Context, own []*manifest.Object, sets []Set) ([]*manifest.Object, error) {
	own, sets = slices.Clone(own), append(SetsAmong(own...), sets...)
	seen := map[string]bool{}
	for _, o := range own {
		seen[manifest.Address(o)] = manifest.KindOf(o) == manifest.Claim
	}
	for _, set := range sets {
		named := manifest.Named("apps/v1", "StatefulSet", set.Namespace, set.Name)
		if seen[manifest.Address(named)] {
			continue
		}
		seen[manifest.Address(named)] = true
		live, err := r.Client.Get(ctx, named)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(own, func(o *manifest.Object) bool { return live != nil && o.GetUID() == live.GetUID() })
		if live != nil && at < 0 {
			continue
		}
		claims, err := r.Client.List(ctx, "v1", manifest.Claim, set.Namespace, "")
		if err != nil {
			return nil, err
		}
		var made, older []*manifest.Object
		for _, claim := range claims {
			switch {
			case seen[manifest.Address(claim)]:
			case slices.ContainsFunc(sets, func(s Set) bool { return s.Name == set.Name && s.made(claim) }):
				made = append(made, claim)
			case set.names(claim):
				older = append(older, claim)
			}
		}
		if len(older) > 0 && live != nil && manifest.HoldsData(live) {
			r.Leave(live, "deleting it would delete "+r.Client.Name(older[0])+", which it did not create")
			own = slices.Delete(own, at, at+1)
			continue
		}
		for _, claim := range older {
			r.Leave(claim, r.Client.Name(named)+" did not create it")
		}
		own = append(own, made...)
	}
	return own, nil
}
