package step

import (
	"context"
	"errors"
	"sync"
	"testing"
)

type resource struct{ closed bool }

func (r *resource) Close() error {
	r.closed = true
	return nil
}

func TestShareOpensOnceAndReplacesWhatIsUnfit(t *testing.T) {
	var shared Shared
	var opened []*resource
	var refusal error
	open := func() (*resource, error) {
		if refusal != nil {
			return nil, refusal
		}
		opened = append(opened, new(resource))
		return opened[len(opened)-1], nil
	}
	var calls sync.WaitGroup
	for range 10 {
		calls.Go(func() { _, _ = Share(t.Context(), &shared, "a", nil, open) })
	}
	if calls.Wait(); len(opened) != 1 {
		t.Fatalf("opened %d, want one", len(opened))
	}

	stopped, stop := context.WithCancel(t.Context())
	_, err := Share(stopped, &shared, "a", func(*resource) bool { stop(); return false }, open)
	if !errors.Is(err, context.Canceled) || opened[0].closed {
		t.Fatalf("a call that was stopped got %v, and closed the resource: %v", err, opened[0].closed)
	}

	second, err := Share(t.Context(), &shared, "a", func(*resource) bool { return false }, open)
	if err != nil || !opened[0].closed || second.closed {
		t.Fatalf("got %v, the first closed: %v, the second closed: %v", err, opened[0].closed, second.closed)
	}
	refusal = errors.New("refused")
	if _, err := Share(t.Context(), &shared, "b", nil, open); !errors.Is(err, refusal) {
		t.Errorf("a refusal to open gave %v", err)
	}
	if err := shared.Close(); err != nil || !second.closed {
		t.Errorf("got %v, closed: %v", err, second.closed)
	}
}
