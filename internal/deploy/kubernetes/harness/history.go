// Package harness reads the history of a release that Harness keeps in the release's namespace.
package harness

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/yaml"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// sizeLimit bounds what a stored history may unpack to.
const sizeLimit = 64 << 20

// History is what Harness recorded of one release name. It is empty if Harness never deployed it.
type History struct {
	// Number is that of the newest release.
	Number int
	// Objects are those of all the releases that are still on record.
	Objects []manifest.Ref
	// Stores are the ConfigMap and the Secrets that hold the history.
	Stores []*manifest.Object
	// Faults has an error for each store that cannot be read.
	Faults []error
}

// Read returns the history of a release, as far as the account may see it.
func Read(ctx context.Context, client *cluster.Client, release string) (History, error) {
	stores, err := client.ListIfAllowed(ctx, "v1", manifest.Secret, client.Namespace, "owner=harness,release="+release)
	if err != nil {
		return History{}, err
	}
	for _, kind := range []string{manifest.ConfigMap, manifest.Secret} {
		live, err := client.Get(ctx, manifest.Named("v1", kind, client.Namespace, release))
		if err != nil && !apierrors.IsForbidden(err) {
			return History{}, err
		}
		if live != nil && datum(live, listKey) != nil {
			stores = append(stores, live)
		}
	}
	return historyIn(stores), nil
}

// The keys under which a store has the list of all releases, or the manifests of one.
const (
	listKey      = "releaseHistory"
	manifestsKey = "release"
)

func historyIn(stores []*manifest.Object) History {
	h := History{Stores: stores}
	for _, store := range stores {
		add := h.addList
		if datum(store, listKey) == nil {
			add = h.addRelease
		}
		// The cause is left out, since it may quote a Secret among the manifests.
		if add(store) != nil {
			h.Faults = append(h.Faults, fmt.Errorf("%s %s holds a history of Harness that cannot be read", store.GetKind(), store.GetName()))
		}
	}
	return h
}

// addList reads the store that lists all releases.
func (h *History) addList(store *manifest.Object) (err error) {
	text := datum(store, listKey)
	if string(datum(store, "isReleaseHistoryCompressed")) == "true" {
		if packed, err := base64.StdEncoding.DecodeString(string(text)); err == nil {
			text = packed
		}
		if text, err = unpack(text); err != nil {
			return err
		}
	}
	var list struct {
		Releases []struct {
			Number    int32          `json:"number"`
			Resources []manifest.Ref `json:"resources"`
		} `json:"releases"`
	}
	if err := yaml.Unmarshal(text, &list); err != nil {
		return err
	}
	for _, release := range list.Releases {
		h.Number, h.Objects = max(h.Number, int(release.Number)), append(h.Objects, release.Resources...)
	}
	return nil
}

// addRelease reads the Secret of one release with declarative rollback.
func (h *History) addRelease(store *manifest.Object) error {
	number, err := strconv.ParseInt(store.GetLabels()["release-number"], 10, 32)
	if h.Number = max(h.Number, int(number)); err != nil || datum(store, manifestsKey) == nil {
		return err
	}
	text, err := unpack(datum(store, manifestsKey))
	if err != nil {
		return err
	}
	objects, err := manifest.Parse(store.GetName(), string(text))
	for _, o := range objects {
		h.Objects = append(h.Objects, manifest.RefTo(o))
	}
	return err
}

// datum returns a value of a ConfigMap or a Secret, or nil.
func datum(store *manifest.Object, key string) []byte {
	text := manifest.Text(store, "data", key)
	if text == "" {
		return nil
	}
	if manifest.KindOf(store) == manifest.ConfigMap {
		return []byte(text)
	}
	decoded, _ := base64.StdEncoding.DecodeString(text)
	return decoded
}

func unpack(packed []byte) ([]byte, error) {
	reader, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(reader, sizeLimit+1))
	if len(text) > sizeLimit {
		return nil, io.ErrShortBuffer
	}
	return text, err
}
