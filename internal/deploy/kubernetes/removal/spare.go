package removal

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// reasonToLeave says why one of the release's own objects must stay, once the rounds before its own are gone.
// Users caches, by namespace, what runs pods there.
func (r *Removal) reasonToLeave(ctx context.Context, live *manifest.Object, users map[string][]*manifest.Object) (string, error) {
	var others []*manifest.Object
	var verb string
	var err error
	switch kind := manifest.KindOf(live); {
	case live.GetDeletionTimestamp() != nil:
	case manifest.IsUsedByPods(live):
		verb = " uses it"
		others, err = r.usersOf(ctx, live, users)
	case kind == manifest.Volume:
		verb = " is bound to it"
		others, err = r.claimOn(ctx, live)
	case kind == manifest.CustomResourceDefinition:
		verb = " is of its kind"
		others, err = r.instances(ctx, live)
	case kind == manifest.Namespace:
		verb = " is in it"
		others, err = r.Client.Contents(ctx, live.GetName())
		others = slices.DeleteFunc(others, comesWithNamespace)
	}
	if apierrors.IsForbidden(err) || apierrors.IsServiceUnavailable(err) {
		r.Logf("Warning: %v", err)
		return "Berth cannot see all that would go with it", nil
	}
	if i := slices.IndexFunc(others, r.lasts); i >= 0 {
		return r.Client.Name(others[i]) + verb, nil
	}
	return "", err
}

// lasts reports whether a live object is neither being deleted, nor about to follow its owner.
func (r *Removal) lasts(live *manifest.Object) bool {
	return live.GetDeletionTimestamp() == nil && !slices.ContainsFunc(live.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		// The owners of those kinds are looked at themselves.
		return slices.Contains([]string{"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "CronJob", "Job", "Service"}, owner.Kind) ||
			slices.ContainsFunc(r.Deleted, func(gone *manifest.Object) bool { return gone.GetUID() == owner.UID })
	})
}

var podRunners = [][2]string{
	{"apps/v1", "Deployment"}, {"apps/v1", "StatefulSet"}, {"apps/v1", "DaemonSet"}, {"apps/v1", "ReplicaSet"},
	{"batch/v1", "CronJob"}, {"batch/v1", "Job"}, {"v1", "Pod"},
}

func (r *Removal) usersOf(ctx context.Context, o *manifest.Object, cache map[string][]*manifest.Object) ([]*manifest.Object, error) {
	all, listed := cache[o.GetNamespace()]
	if !listed {
		for _, kind := range podRunners {
			found, err := r.Client.ListIfAllowed(ctx, kind[0], kind[1], o.GetNamespace(), "")
			if err != nil {
				return nil, err
			}
			all = append(all, found...)
		}
		cache[o.GetNamespace()] = all
	}
	return slices.DeleteFunc(slices.Clone(all), func(user *manifest.Object) bool {
		// A pod keeps a claim from going even when it has ended.
		return !manifest.Uses(user, o) || hasEnded(user) && manifest.KindOf(o) != manifest.Claim
	}), nil
}

func hasEnded(live *manifest.Object) bool {
	phase := manifest.Text(live, "status", "phase")
	return phase == "Succeeded" || phase == "Failed" || manifest.Text(live, "status", "completionTime") != ""
}

func (r *Removal) claimOn(ctx context.Context, volume *manifest.Object) ([]*manifest.Object, error) {
	ref := func(key string) string { return manifest.Text(volume, "spec", "claimRef", key) }
	if ref("name") == "" {
		return nil, nil
	}
	claim, err := r.Client.Get(ctx, manifest.Named("v1", manifest.Claim, ref("namespace"), ref("name")))
	if claim == nil {
		return nil, err
	}
	return []*manifest.Object{claim}, nil
}

func (r *Removal) instances(ctx context.Context, definition *manifest.Object) (all []*manifest.Object, err error) {
	spec, _ := definition.Object["spec"].(map[string]any)
	versions, _ := spec["versions"].([]any)
	for _, version := range versions {
		fields, _ := version.(map[string]any)
		if name, _ := fields["name"].(string); fields["served"] == true {
			return r.Client.List(ctx, manifest.Text(definition, "spec", "group")+"/"+name, manifest.Text(definition, "spec", "names", "kind"), "", "")
		}
	}
	return nil, nil
}

// comesWithNamespace reports whether the cluster puts such an object into every namespace.
func comesWithNamespace(o *manifest.Object) bool {
	switch manifest.KindOf(o) {
	case manifest.Account:
		return o.GetName() == "default"
	case manifest.ConfigMap:
		return slices.Contains([]string{"kube-root-ca.crt", "istio-ca-root-cert", "openshift-service-ca.crt"}, o.GetName())
	}
	return false
}
