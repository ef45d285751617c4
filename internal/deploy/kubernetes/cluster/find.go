package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// List returns the objects of a kind in a namespace that a label selector, which may be empty, picks.
// A kind that the cluster lacks has none.
func (c *Client) List(ctx context.Context, apiVersion, kind, namespace, selector string) ([]*manifest.Object, error) {
	var found []*manifest.Object
	_, err := c.request(ctx, manifest.Named(apiVersion, kind, namespace, "objects"), func(ctx context.Context, api dynamic.ResourceInterface) (*manifest.Object, error) {
		list, err := api.List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return nil, err
		}
		for i := range list.Items {
			found = append(found, &list.Items[i])
		}
		return nil, nil
	})
	if isUnknownKind(err) {
		return nil, nil
	}
	return found, err
}

// ListIfAllowed is List for what a step can do without. It finds nothing where it may not look.
func (c *Client) ListIfAllowed(ctx context.Context, apiVersion, kind, namespace, selector string) ([]*manifest.Object, error) {
	found, err := c.List(ctx, apiVersion, kind, namespace, selector)
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	return found, err
}

// AwaitGone waits until an object whose deletion has started is no more.
func (c *Client) AwaitGone(ctx context.Context, deleted *manifest.Object) error {
	for delay := 20 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		live, err := c.Get(ctx, deleted)
		if ctx.Err() == nil && (live == nil || live.GetUID() != deleted.GetUID()) {
			return err
		}
		if !Pause(ctx, delay) {
			return Interrupted(ctx, c.Name(deleted)+" is still being deleted; look at its finalizers")
		}
	}
}

// Identify returns an object that has only the identity which a Ref gives it.
func (c *Client) Identify(ctx context.Context, ref manifest.Ref) (*manifest.Object, error) {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	version, resource, err := c.resourceCalled(limited, ref.Kind)
	if err != nil {
		return nil, c.explain(ctx, ref.String(), err)
	}
	switch {
	case !resource.Namespaced:
		ref.Namespace = ""
	case ref.Namespace == "":
		ref.Namespace = c.Namespace
	}
	return manifest.Named(version.String(), resource.Kind, ref.Namespace, ref.Name), nil
}

// resourceCalled takes the names that kubectl does: a kind, a plural or a short name, with or without a group.
func (c *Client) resourceCalled(ctx context.Context, written string) (schema.GroupVersion, metav1.APIResource, error) {
	name, group, hasGroup := strings.Cut(strings.ToLower(written), ".")
	versions, err := c.preferredVersions(ctx)
	if err != nil {
		return schema.GroupVersion{}, metav1.APIResource{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, version := range versions {
		if hasGroup && version.Group != group {
			continue
		}
		// A group whose own server is down must not hide the others.
		if err := c.discover(ctx, version); err != nil && !apierrors.IsServiceUnavailable(err) {
			return version, metav1.APIResource{}, err
		}
		for _, r := range c.resources[version] {
			if !strings.Contains(r.Name, "/") && (strings.EqualFold(r.Kind, name) || r.Name == name || slices.Contains(r.ShortNames, name)) {
				return version, r, nil
			}
		}
	}
	return schema.GroupVersion{}, metav1.APIResource{}, fmt.Errorf("%w called %s; check its spelling", ErrNoSuchKind, written)
}

// preferredVersions lists the cluster's API groups, the built-in ones first.
func (c *Client) preferredVersions(ctx context.Context) ([]schema.GroupVersion, error) {
	var list metav1.APIGroupList
	body, err := c.rest.Get().AbsPath("/apis").SetHeader("Accept", "application/json").Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	versions := []schema.GroupVersion{{Version: "v1"}}
	for _, group := range list.Groups {
		versions = append(versions, schema.GroupVersion{Group: group.Name, Version: group.PreferredVersion.Version})
	}
	return versions, err
}
