package kubernetes

import (
	"errors"
	"fmt"
	"slices"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
)

// shownErrors bounds a failure's message, since one cause may fail every object.
const shownErrors = 5

// each is cluster.Concurrently with its errors combined.
func each[T any](items []T, work func(T) error) error {
	return combine(cluster.Concurrently(items, work))
}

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
