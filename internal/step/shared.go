package step

import (
	"context"
	"errors"
	"io"
	"sync"
)

// Shared is what the calls of one run on one machine have in common, such as connections. It lasts
// until the run has ended or waits for a person, and does not survive a crash.
type Shared struct {
	// Dir is private, and erased afterwards. It may not exist yet.
	Dir string

	mu    sync.Mutex
	slots map[string]*slot
}

type slot struct {
	// turn is a lock whose wait can be given up.
	turn  chan struct{}
	value io.Closer
}

// Share returns the value of that name. It calls open if there is none, or if fit, which may be nil, rejects it.
func Share[T io.Closer](ctx context.Context, s *Shared, name string, fit func(T) bool, open func() (T, error)) (value T, err error) {
	own := s.slot(name)
	select {
	case own.turn <- struct{}{}:
		defer func() { <-own.turn }()
	case <-ctx.Done():
		return value, ctx.Err()
	}
	if held, isOpen := own.value.(T); isOpen {
		if fit == nil || fit(held) {
			return held, nil
		}
		// A call that is being stopped is no judge of what others are using.
		if ctx.Err() != nil {
			return value, ctx.Err()
		}
		_, own.value = held.Close(), nil
	}
	if value, err = open(); err == nil {
		own.value = value
	}
	return value, err
}

func (s *Shared) slot(name string) *slot {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.slots == nil {
		s.slots = map[string]*slot{}
	}
	if s.slots[name] == nil {
		s.slots[name] = &slot{turn: make(chan struct{}, 1)}
	}
	return s.slots[name]
}

// Close closes all that is open, and waits for nothing that is still being opened.
func (s *Shared) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, own := range s.slots {
		select {
		case own.turn <- struct{}{}:
			if own.value != nil {
				err, own.value = errors.Join(err, own.value.Close()), nil
			}
			<-own.turn
		default:
		}
	}
	return err
}
