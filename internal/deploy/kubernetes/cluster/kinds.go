package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// ErrNoSuchKind is the cause of an error about a kind that the cluster does not serve.
var ErrNoSuchKind = errors.New("the cluster has no kind")

type unknownKindError struct{ schema.GroupVersionKind }

func (e unknownKindError) Error() string {
	return fmt.Sprintf("the cluster has no kind %s in %s; check the apiVersion, or install its CustomResourceDefinition", e.Kind, e.GroupVersion())
}

func (unknownKindError) Unwrap() error { return ErrNoSuchKind }

func isUnknownKind(err error) bool { return errors.Is(err, ErrNoSuchKind) }

// IsNamespaced reports whether objects of o's kind live in a namespace.
func (c *Client) IsNamespaced(ctx context.Context, o *manifest.Object) (bool, error) {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resource, err := c.resource(limited, o.GroupVersionKind())
	return resource.Namespaced, c.explain(ctx, c.Name(o), err)
}

// Place gives an object the client's namespace if it needs one and names none, and takes away one that it cannot have.
func (c *Client) Place(o *manifest.Object, namespaced bool) {
	switch {
	case !namespaced:
		o.SetNamespace("")
	case o.GetNamespace() == "":
		o.SetNamespace(c.Namespace)
	}
}

// AwaitKind waits until the cluster serves the kind of o, whose definition was just applied.
// There is nothing to watch: the list of kinds lags behind the definition's own status.
func (c *Client) AwaitKind(ctx context.Context, o *manifest.Object) error {
	for deadline := time.Now().Add(30 * time.Second); ; {
		_, err := c.IsNamespaced(ctx, o)
		if !isUnknownKind(err) || time.Now().After(deadline) || !Pause(ctx, 100*time.Millisecond) {
			return err
		}
	}
}

// resource finds how a kind is served. A kind that is not found is asked for again the next time.
func (c *Client) resource(ctx context.Context, kind schema.GroupVersionKind) (metav1.APIResource, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	version := kind.GroupVersion()
	if resource, found := findKind(c.resources[version], kind.Kind); found {
		return resource, nil
	}
	if err := c.discover(ctx, version); err != nil {
		return metav1.APIResource{}, err
	}
	if resource, found := findKind(c.resources[version], kind.Kind); found {
		return resource, nil
	}
	return metav1.APIResource{}, unknownKindError{kind}
}

// discover asks which kinds a version has. The caller holds the lock.
func (c *Client) discover(ctx context.Context, version schema.GroupVersion) error {
	root := "/apis"
	if version.Group == "" {
		root = "/api"
	}
	var list metav1.APIResourceList
	body, err := c.rest.Get().AbsPath(root, version.String()).SetHeader("Accept", "application/json").Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	c.resources[version] = list.APIResources
	return nil
}

func findKind(resources []metav1.APIResource, kind string) (metav1.APIResource, bool) {
	for _, resource := range resources {
		if resource.Kind == kind && !strings.Contains(resource.Name, "/") {
			return resource, true
		}
	}
	return metav1.APIResource{}, false
}
