package helm

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/step"
)

// Statuses of a revision.
const (
	deployed     = "deployed"
	superseded   = "superseded"
	failed       = "failed"
	uninstalling = "uninstalling"
	uninstalled  = "uninstalled"
)

// revision is Helm's record of one revision of a release, which has one format in Helm 3 and 4.
//
// It is read from the cluster, because Helm's commands do not tell its UID. Without that, a release
// that was installed again could not be told from the one that a run changed.
type revision struct {
	Number int `json:"version"`
	Info   struct{ Status, Description string }
	Chart  struct {
		Metadata struct{ Name, Version string }
	}
	Config   json.RawMessage
	Manifest string
	Hooks    []hook
	// ApplyMethod is "ssa" if Helm 4 applied it server-side.
	ApplyMethod string `json:"apply_method"`

	stored *manifest.Object
}

type hook struct {
	Manifest string
	Events   []string
}

func (v *revision) uid() string { return string(v.stored.GetUID()) }

func (v *revision) isPending() bool { return strings.HasPrefix(v.Info.Status, "pending-") }

// failure is how Helm describes a revision whose objects it could not apply, or that it waited for in vain.
var failure = regexp.MustCompile(`^\w+ "[^"]*" failed`)

// wasDeployed also goes by the description, since a rollback that fails supersedes a failed revision.
func (v *revision) wasDeployed() bool {
	return v.Info.Status == deployed || v.Info.Status == superseded && !failure.MatchString(v.Info.Description)
}

// content is the same for a revision and for one that a rollback made from it.
func (v *revision) content() string {
	var values any
	_ = json.Unmarshal(v.Config, &values) // It was valid as part of the record.
	canonical, _ := json.Marshal([]any{v.Chart.Metadata, values, unedited(v.Manifest)})
	return fmt.Sprintf("%x", sha256.Sum256(canonical))
}

// history is a release's revisions, oldest first. Its methods return nil for none.
type history []*revision

func (h history) newest(wanted func(*revision) bool) *revision {
	for _, v := range slices.Backward(h) {
		if wanted(v) {
			return v
		}
	}
	return nil
}

func (h history) latest() *revision { return h.newest(func(*revision) bool { return true }) }

func (h history) find(uid string) *revision {
	return h.newest(func(v *revision) bool { return v.uid() == uid })
}

// live is the revision that Helm takes to be running, as it would for an upgrade.
func (h history) live() *revision {
	if latest := h.latest(); latest == nil || latest.Info.Status == uninstalled {
		return nil
	}
	return cmp.Or(h.newest(func(v *revision) bool { return v.Info.Status == deployed }), h.latest())
}

// next is the number that Helm will give to a new revision.
func (h history) next() int {
	if len(h) == 0 {
		return 1
	}
	return h.latest().Number + 1
}

// storageKind is the kind of object in which a HELM_DRIVER keeps revisions.
func storageKind(driver string) (string, error) {
	switch driver {
	case "", "secret", "secrets":
		return manifest.Secret, nil
	case "configmap", "configmaps":
		return "ConfigMap", nil
	}
	return "", fmt.Errorf("HELM_DRIVER is %q, but Berth can follow a release only in the cluster; unset it, or set it to secret or configmap", driver)
}

func (r *release) history(ctx context.Context) (history, error) {
	objects, err := r.Client.List(ctx, "v1", r.storage, r.Client.Namespace, "owner=helm,name="+r.Release)
	if err != nil {
		return nil, fmt.Errorf("reading the history of release %s: %w", r.Release, err)
	}
	var h history
	for _, o := range objects {
		v := &revision{stored: o}
		if err := unpack(o, v); err != nil {
			return nil, err
		}
		h = append(h, v)
	}
	slices.SortFunc(h, func(a, b *revision) int { return a.Number - b.Number })
	return h, nil
}

// rewrite changes a revision's status, description and manifest to those that it now has in memory,
// unless it has changed since it was read.
func rewrite(ctx context.Context, client *cluster.Client, v *revision) error {
	var fields map[string]any
	if err := unpack(v.stored, &fields); err != nil {
		return err
	}
	info, isMap := fields["info"].(map[string]any)
	if !isMap {
		return unreadable(v.stored)
	}
	fields["manifest"], info["status"], info["description"] = v.Manifest, v.Info.Status, v.Info.Description
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(zipped).Encode(fields), zipped.Close()); err != nil {
		return err
	}
	data := base64.StdEncoding.EncodeToString(packed.Bytes())
	if v.stored.GetKind() == manifest.Secret {
		data = base64.StdEncoding.EncodeToString([]byte(data))
	}
	stored, err := client.Merge(ctx, v.stored, map[string]any{
		"metadata": map[string]any{"resourceVersion": v.stored.GetResourceVersion(), "labels": map[string]any{"status": v.Info.Status}},
		"data":     map[string]any{"release": data},
	})
	if err == nil {
		v.stored = stored
	}
	return err
}

// unpack reads a record: JSON, zipped, in base64, and in a Secret, in base64 again.
func unpack(stored *manifest.Object, out any) error {
	var reader io.Reader = strings.NewReader(manifest.Text(stored, "data", "release"))
	if stored.GetKind() == manifest.Secret {
		reader = base64.NewDecoder(base64.StdEncoding, reader)
	}
	zipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, reader))
	if err != nil {
		return unreadable(stored)
	}
	content, err := io.ReadAll(zipped)
	if err != nil || step.Unmarshal(content, out) != nil {
		return unreadable(stored)
	}
	return nil
}

// unreadable gives no cause, since that could quote the release's secrets.
func unreadable(stored *manifest.Object) error {
	return fmt.Errorf("%s %s is not a release record of Helm 3 or 4; see what `helm history` makes of it", stored.GetKind(), stored.GetName())
}
