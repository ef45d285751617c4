package cluster

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// parallelRequests bounds the requests that a step has in flight.
const parallelRequests = 16

// Concurrently does some work for all items, and returns the error of each.
func Concurrently[T any](items []T, work func(T) error) []error {
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for i, item := range items {
		group.Go(func() error {
			errs[i] = work(item)
			return nil
		})
	}
	_ = group.Wait()
	return errs
}

// Pause reports whether the time passed before ctx ended.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
