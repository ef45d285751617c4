package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/store"
)

// lookPrefix starts the ids under which previews and checks for drift hold locks. As they change
// nothing, the lock of one that has died is free.
const lookPrefix = scratchPrefix + "look-"

// look is a piece of work outside any run that changes nothing.
type look struct {
	*Engine
	id     string
	lease  *store.Lease
	hider  *hider
	shared *step.Shared
	// log gets what the steps say, masked.
	log   io.Writer
	logMu sync.Mutex
	draft draft
	calls int
	// undecided are the paths of the nodes whose conditions or loops a preview cannot tell.
	undecided map[string]bool
}

// looking does work with a look, and leaves nothing of it behind. Its error is masked.
func (e *Engine) looking(ctx context.Context, log io.Writer, work func(*look) error) error {
	id := lookPrefix + rand.Text()
	lease, err := e.Store.Own(ctx, id)
	if err != nil {
		return err
	}
	defer lease.Release()
	dir := e.Store.Home.Tasks(id)
	l := &look{
		Engine: e.under(lease), id: id, lease: lease, log: log, shared: &step.Shared{Dir: filepath.Join(dir, "shared")},
		hider: unstoredHider(),
	}
	if err = work(l); err != nil {
		err = errors.New(l.hider.Mask(err.Error()))
	}
	_ = l.shared.Close()
	return errors.Join(err, l.erase(steady(ctx), id), e.Store.ForgetPins(steady(ctx), id))
}

// call makes one call of a look, in a folder of its own, and frees what it locked.
func (l *look) call(ctx context.Context, h *host, work func() error) error {
	l.calls++
	h.dir = filepath.Join(l.Store.Home.Tasks(l.id), fmt.Sprint(l.calls))
	if err := os.MkdirAll(h.dir, 0o700); err != nil {
		return err
	}
	return errors.Join(work(), l.Store.ReleaseStageLocks(steady(ctx), l.id, ""))
}

func (l *look) Write(text []byte) (int, error) {
	l.logMu.Lock()
	defer l.logMu.Unlock()
	// A closed pipe is no reason to stop a tool midway.
	_, _ = l.log.Write(text)
	return len(text), nil
}

// lookingHost is the Host of a call that must change nothing.
type lookingHost struct {
	step.Host
	look   *look
	keeper *keeper
}

func (h lookingHost) Lock(ctx context.Context, key ledger.Key, _ step.Hold) error {
	return h.keeper.acquire(ctx, key, store.Lock{Run: h.look.id}, "", func(held store.Lock, first bool) error {
		if first {
			fmt.Fprintln(h.look, waitingFor(held.Run, key))
		}
		return nil
	})
}
