package compare

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/step"
)

// Released is an object of a release.
type Released struct {
	// Form is what was applied. Settled, if it is known, is what the cluster made of that, with its defaults.
	Form    *manifest.Object `json:"form"`
	Settled *manifest.Object `json:"settled,omitempty"`
	// Optional says that the object may as well be gone.
	Optional bool `json:"optional,omitempty"`
}

// Patched returns the object as a JSON merge patch that was meant leaves it.
func (r Released) Patched(patch map[string]any) Released {
	return Released{Patched(r.Form, patch), Patched(r.Settled, patch), r.Optional}
}

// Drift compares a release's objects with what is live. A field that held one of the secrets shows no value.
func Drift(ctx context.Context, client *cluster.Client, release []Released, secrets []string) ([]step.Difference, error) {
	found := make([][]step.Difference, len(release))
	places := make([]int, len(release))
	for i := range places {
		places[i] = i
	}
	err := cmp.Or(cluster.Concurrently(places, func(i int) (err error) {
		found[i], err = release[i].drift(ctx, client)
		return err
	})...)
	all := slices.Concat(found...)
	for i, d := range all {
		if d.Field != "" && slices.ContainsFunc(secrets, func(secret string) bool { return holds(d.Released, secret) || holds(d.Live, secret) }) {
			all[i] = conceal(d)
		}
	}
	return all, err
}

func (r Released) drift(ctx context.Context, client *cluster.Client) ([]step.Difference, error) {
	ref := manifest.RefTo(r.Form)
	if ref.Namespace == client.Namespace {
		ref.Namespace = ""
	}
	live, err := client.Get(ctx, r.Form)
	if err != nil {
		return nil, err
	}
	if live == nil || live.GetDeletionTimestamp() != nil {
		// A Job has done its work, and may be collected.
		if r.Optional || manifest.KindOf(r.Form) == manifest.Job {
			return nil, nil
		}
		return []step.Difference{{Address: ref.String(), Live: step.Missing}}, nil
	}
	found := r.fields(live)
	if i := slices.IndexFunc(found, func(d step.Difference) bool { return d.Field == "spec.replicas" }); i >= 0 {
		if scaled, err := isAutoscaled(ctx, client, live); err != nil {
			return nil, err
		} else if scaled {
			found = slices.Delete(found, i, i+1)
		}
	}
	for i := range found {
		found[i].Address = ref.String()
	}
	return found, nil
}

func isAutoscaled(ctx context.Context, client *cluster.Client, live *manifest.Object) (bool, error) {
	scalers, err := client.ListIfAllowed(ctx, "autoscaling/v2", manifest.HorizontalPodAutoscaler, live.GetNamespace(), "")
	running, _ := manifest.Replicas(live)
	return slices.ContainsFunc(scalers, func(o *manifest.Object) bool {
		// Only what owns an autoscaler, as KEDA does, scales to zero.
		return manifest.Scales(o, live) && (running > 0 || len(o.GetOwnerReferences()) > 0)
	}), err
}

// shortestSecret is the length below which a value would be found in others by chance.
const shortestSecret = 4

func holds(text, secret string) bool {
	return text == secret || len(secret) >= shortestSecret && strings.Contains(text, secret)
}
