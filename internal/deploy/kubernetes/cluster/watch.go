package cluster

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// Query selects the objects of one resource in one namespace.
type Query struct {
	Resource  schema.GroupVersionResource
	Namespace string
	// Labels and Fields are selectors.
	Labels, Fields string
}

// Observer is told what a Query finds.
type Observer interface {
	// Replace gives all that exists now.
	Replace(objects []manifest.Object)
	Put(object *manifest.Object)
	Remove(object *manifest.Object)
	// Lost says why there is no news for the time being.
	Lost(err error)
}

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 5 * time.Second
)

// Watch keeps an observer up to date until ctx ends, and starts afresh whenever the watch drops.
// It returns an error only if it is not allowed to look.
func (c *Client) Watch(ctx context.Context, query Query, observer Observer) error {
	api := c.dynamic.Resource(query.Resource).Namespace(query.Namespace)
	options := metav1.ListOptions{LabelSelector: query.Labels, FieldSelector: query.Fields}
	for delay := firstRetry; ; delay = min(2*delay, lastRetry) {
		started := time.Now()
		if err := follow(ctx, api, options, observer); err != nil && ctx.Err() == nil {
			err = c.explain(ctx, "watching "+query.Resource.Resource, err)
			if apierrors.IsForbidden(err) {
				return err
			}
			observer.Lost(err)
		}
		if time.Since(started) > lastRetry {
			delay = firstRetry
		}
		if !Pause(ctx, delay) {
			return nil
		}
	}
}

func follow(ctx context.Context, api dynamic.ResourceInterface, options metav1.ListOptions, observer Observer) error {
	list, err := api.List(ctx, options)
	if err != nil {
		return err
	}
	observer.Replace(list.Items)
	options.ResourceVersion = list.GetResourceVersion()
	watcher, err := api.Watch(ctx, options)
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		object, isObject := event.Object.(*manifest.Object)
		switch {
		case event.Type == watch.Error || !isObject:
			return apierrors.FromObject(event.Object)
		case event.Type == watch.Deleted:
			observer.Remove(object)
		case event.Type != watch.Bookmark:
			observer.Put(object)
		}
	}
	return nil
}
