package helm

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/chart"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
)

// member is an object in the manifest of a revision.
type member struct {
	*manifest.Object
	// document is its place among those of the manifest, and text is that document.
	document int
	text     string
	// served says that the cluster has its kind.
	served bool
	live   *manifest.Object
}

type members []*member

// find returns the member with an object's address, or nil.
func (all members) find(o *manifest.Object) *member {
	address := manifest.Address(o)
	if i := slices.IndexFunc(all, func(m *member) bool { return manifest.Address(m.Object) == address }); i >= 0 {
		return all[i]
	}
	return nil
}

func (all members) has(o *manifest.Object) bool { return all.find(o) != nil }

// templates returns the names that Kubernetes has for the pod templates of the live StatefulSets.
func (all members) templates() (names []string) {
	for _, m := range all {
		if name := templateOf(m.live); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func templateOf(live *manifest.Object) string {
	if live == nil || manifest.KindOf(live) != manifest.StatefulSet {
		return ""
	}
	return manifest.Text(live, "status", "updateRevision")
}

// members reads a manifest and the live form of its objects, and masks the Secrets among both.
func (r *release) members(ctx context.Context, text string) (members, error) {
	var all members
	for i, d := range chart.Split(unedited(text)) {
		objects, err := d.Objects()
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			all = append(all, &member{Object: o, document: i, text: d.Text})
		}
	}
	err := all.each(func(m *member) (err error) {
		if m.served, err = r.Client.AssignNamespace(ctx, m.Object); m.served {
			m.live, err = r.Client.Get(ctx, m.Object)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var objects []*manifest.Object
	for _, m := range all {
		objects = append(objects, m.Object, m.live)
	}
	return all, service.HideSecrets(ctx, r.env, objects...)
}

// each works on all members side by side, and returns the error of the first that has one.
func (all members) each(work func(*member) error) error {
	return cmp.Or(cluster.Concurrently(all, work)...)
}

// owns reports whether Helm has marked a live object as the release's.
func (r *release) owns(live *manifest.Object) bool {
	annotations := live.GetAnnotations()
	return annotations["meta.helm.sh/release-name"] == r.Release && annotations["meta.helm.sh/release-namespace"] == r.Client.Namespace
}

// isKept reports whether an object asks to outlive its release.
func isKept(o *manifest.Object) bool {
	return strings.EqualFold(strings.TrimSpace(manifest.Text(o, "metadata", "annotations", "helm.sh/resource-policy")), "keep")
}

// hideValues masks the secrets that an earlier run put into a revision, which Helm's errors may quote.
func (r *release) hideValues(ctx context.Context, v *revision) error {
	content := v.content()
	for _, a := range slices.Backward(r.attempts) {
		if a.Content == content {
			_, err := a.secrets(ctx, r.env)
			return err
		}
	}
	return nil
}

// hideHooks masks the Secrets among a revision's hooks.
func (r *release) hideHooks(ctx context.Context, v *revision) error {
	var all []*manifest.Object
	for _, hook := range v.Hooks {
		// A hook may have only a generateName, and is Helm's to judge.
		objects, _ := chart.Document{Text: hook.Manifest}.Objects()
		all = append(all, objects...)
	}
	return service.HideSecrets(ctx, r.env, all...)
}
