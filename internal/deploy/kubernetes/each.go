package kubernetes

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
)

const (
	// parallelRequests bounds the requests that a step has in flight.
	parallelRequests = 16
	// shownErrors bounds a failure's message, since one cause may fail every object.
	shownErrors = 5
)

// concurrently does some work for all items, and returns the error of each.
func concurrently[T any](items []T, work func(T) error) []error {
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

// each is concurrently with its errors combined.
func each[T any](items []T, work func(T) error) error { return combine(concurrently(items, work)) }

func combine(errs []error) error {
	errs = slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return err == nil })
	if more := len(errs) - shownErrors; more > 0 {
		errs = append(errs[:shownErrors], fmt.Errorf("and %d more", more))
	}
	return errors.Join(errs...)
}

// where returns the items that keep accepts.
func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
