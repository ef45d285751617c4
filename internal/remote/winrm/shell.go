package winrm

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/berth-cd/berth/internal/remote"
)

// grace is how long a command has to end by itself once it is told to stop, and how long each
// request that tidies up may take.
const grace = 5 * time.Second

// The host deletes a shell, with its processes, that Berth has not asked about for five minutes.
const newShell = "<rsp:Shell><rsp:InputStreams>stdin</rsp:InputStreams><rsp:OutputStreams>stdout stderr</rsp:OutputStreams>" +
	"<rsp:IdleTimeOut>PT300S</rsp:IdleTimeOut></rsp:Shell>"

type shell struct {
	*connection
	id string
}

// openShell waits if the host's quota is used up and one of the connection's own shells will free it.
func (c *connection) openShell(ctx context.Context) (shell, error) {
	for ctx.Err() == nil {
		freed := c.shells.add()
		id, err := c.createShell(ctx)
		if err == nil {
			s := shell{c, id}
			if ctx.Err() == nil {
				return s, nil
			}
			s.delete(ctx)
			break
		}
		others := c.shells.remove(false)
		if !isFault(err, (*fault).overQuota) || others == 0 && !remote.IsClosed(freed) {
			return shell{}, cmp.Or(ctx.Err(), err)
		}
		select {
		case <-freed:
		case <-ctx.Done():
		case <-time.After(grace):
		}
	}
	return shell{}, ctx.Err()
}

func (c *connection) createShell(ctx context.Context) (string, error) {
	// The shell may be made even if its answer is not waited for, and could then not be deleted.
	ctx, cancel := linger(ctx)
	defer cancel()
	a, err := c.client.call(ctx, request{action: actionCreate, body: newShell, options: []option{{"WINRS_NOPROFILE", "FALSE"}, {"WINRS_CODEPAGE", "65001"}}})
	if err != nil {
		return "", err
	}
	at := slices.IndexFunc(a.Selectors, func(s named) bool { return s.Name == "ShellId" })
	if at < 0 {
		return "", errors.New("the service opened no shell; check that it is Windows' WinRM")
	}
	return a.Selectors[at].Text, nil
}

// delete ends the shell's processes too.
func (s shell) delete(ctx context.Context) {
	s.tidy(ctx, request{action: actionDelete, shell: s.id})
	s.shells.remove(true)
}

// tidy sends a request whose failure changes nothing, as the shell's idle timeout does the same later.
func (s shell) tidy(ctx context.Context, r request) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	_, _ = s.client.call(ctx, r)
}

// linger returns a context that ends a grace after ctx does.
func linger(ctx context.Context) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return later, func() { stop(); cancel() }
}

// shellCount counts the shells of a connection that are open, or being opened.
type shellCount struct {
	mu    sync.Mutex
	open  int
	freed chan struct{}
	none  *sync.Cond
}

// add returns a channel that is closed when a shell is next deleted.
func (s *shellCount) add() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open++
	if s.freed == nil {
		s.freed = make(chan struct{})
	}
	return s.freed
}

func (s *shellCount) remove(deleted bool) (others int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if deleted && s.freed != nil {
		close(s.freed)
		s.freed = nil
	}
	if s.open--; s.open == 0 && s.none != nil {
		s.none.Broadcast()
	}
	return s.open
}

func (s *shellCount) awaitNone() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.none == nil {
		s.none = sync.NewCond(&s.mu)
	}
	for s.open > 0 {
		s.none.Wait()
	}
}
