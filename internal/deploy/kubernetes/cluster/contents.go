package cluster

import (
	"context"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// Contents returns all that deleting a namespace would delete. It fails if it cannot list any one kind.
func (c *Client) Contents(ctx context.Context, namespace string) ([]*manifest.Object, error) {
	kinds, err := c.namespacedKinds(ctx)
	if err != nil {
		return nil, c.explain(ctx, "listing the cluster's kinds", err)
	}
	var all []*manifest.Object
	for _, kind := range kinds {
		found, err := c.List(ctx, kind.GetAPIVersion(), kind.GetKind(), namespace, "")
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// namespacedKinds returns a nameless object for each.
func (c *Client) namespacedKinds(ctx context.Context) (kinds []*manifest.Object, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	capabilities, err := c.Capabilities(ctx)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	seen := map[string]bool{}
	// A group's preferred version need not have all of its kinds.
	for _, list := range capabilities.Lists() {
		version := manifest.Named(list[0], "", "", "").GroupVersionKind().GroupVersion()
		if err := c.discover(ctx, version); err != nil {
			return nil, err
		}
		for _, r := range c.resources[version] {
			kind := manifest.Named(list[0], r.Kind, "", "")
			stored := slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete") && !strings.Contains(r.Name, "/")
			if r.Namespaced && stored && r.Kind != "Event" && r.Kind != "Endpoints" && !seen[manifest.KindOf(kind)] {
				seen[manifest.KindOf(kind)], kinds = true, append(kinds, kind)
			}
		}
	}
	return kinds, nil
}
