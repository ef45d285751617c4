package kubernetes

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// soleWorkload returns the workload of which a canary or a colour is a copy.
func (r *release) soleWorkload() (*manifest.Object, error) {
	workloads := where(objectsOf(r.Entries), manifest.IsManaged)
	switch {
	case len(workloads) > 1:
		return nil, fmt.Errorf("%s needs exactly one workload, but the manifests have %s; annotate all but one with %s",
			r.env.Type, list(r.names(workloads)), manifest.DirectApply)
	case len(workloads) == 0 || !manifest.HasReplicas(workloads[0]):
		return nil, fmt.Errorf("%s needs a Deployment or a StatefulSet that is not marked %s, and the manifests have none", r.env.Type, manifest.DirectApply)
	}
	return workloads[0], nil
}

// makeCopy turns a workload and its own configuration into copies whose names end in a word, and
// whose pods have that word as a label.
func (r *release) makeCopy(workload *manifest.Object, configuration []*manifest.Object, as role, label, word string) error {
	manifest.Rename(objectsOf(r.Entries), configuration, word)
	workload.SetName(manifest.Suffixed(workload.GetName(), word))
	r.cast(as, append(configuration, workload)...)
	return cmp.Or(manifest.LabelPods(workload, label, word), manifest.Select(workload, label, word), r.checkDistinct())
}

func (r *release) cast(as role, objects ...*manifest.Object) {
	for _, e := range r.Entries {
		if slices.Contains(objects, e.Object) {
			e.Role = as
		}
	}
}

// checkDistinct finds an object whose name, as written, is one that Berth has given to another.
func (r *release) checkDistinct() error {
	seen := map[string]bool{}
	for _, e := range r.Entries {
		if seen[e.address()] {
			return errors.New(r.Client.Name(e.Object) + " is in the manifests, but the release needs that name for a copy of another object; rename it")
		}
		seen[e.address()] = true
	}
	return nil
}

// firstCount returns the first replica count above zero that one of some workloads has, or else 1.
func firstCount(workloads ...*manifest.Object) int64 {
	for _, workload := range workloads {
		if count, _ := manifest.Replicas(workload); count > 0 {
			return count
		}
	}
	return 1
}
