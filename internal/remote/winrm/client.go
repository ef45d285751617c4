package winrm

import (
	"context"
	"encoding/xml"
	"net/http"
	"sync"
	"time"

	"github.com/berth-cd/berth/internal/step"
)

const (
	// maxIdle is well below the two minutes after which Windows closes an idle connection.
	maxIdle = 30 * time.Second
	// answerSlack is how long after an operation's own timeout the host counts as gone.
	answerSlack = 30 * time.Second
)

var errClosed = step.Fail(step.Connectivity, "the connection was closed")

// client sends requests to one endpoint, each on a link that it has to itself meanwhile.
type client struct {
	endpoint endpoint
	// running ends when no more work is to be done, though shells may still be deleted.
	running context.Context
	stop    context.CancelFunc

	mu     sync.Mutex
	idle   []*link
	closed bool
	// refused is kept, since to try a password again could lock the account.
	refused error
}

func newClient(e endpoint) *client {
	c := &client{endpoint: e}
	c.running, c.stop = context.WithCancel(context.Background())
	return c
}

// call sends a request. Its error is a *fault if the host understood the request and refused it.
func (c *client) call(ctx context.Context, r request) (answer, error) {
	bounded, cancel := context.WithTimeout(ctx, r.timeout()+answerSlack)
	defer cancel()
	a, err := c.post(bounded, r.envelope(c.endpoint.url().String()))
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	return a, err
}

func (c *client) post(ctx context.Context, envelope []byte) (answer, error) {
	r, err := c.deliver(ctx, envelope)
	if err == nil {
		var a answer
		malformed := xml.Unmarshal(r.body, &a)
		switch {
		case malformed == nil && a.Fault != nil:
			return a, a.Fault.classified()
		case malformed == nil && r.status == http.StatusOK:
			return a, nil
		}
		err = c.endpoint.refusal(r)
	}
	if step.FailureOf(err).Class == step.Authentication {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.refused = err
	}
	return answer{}, err
}

// deliver sends an envelope again in one case only, in which the host says that it did not act on it:
// it has forgotten the login of a link.
func (c *client) deliver(ctx context.Context, envelope []byte) (response, error) {
	l, err := c.takeIdle()
	if err != nil {
		return response{}, err
	}
	if l != nil {
		if r, err := c.use(ctx, l, envelope); err != nil || r.status != http.StatusUnauthorized || l.basic != "" {
			return r, err
		}
	}
	if l, err = c.endpoint.connect(ctx); err != nil {
		return response{}, err
	}
	return c.use(ctx, l, envelope)
}

func (c *client) use(ctx context.Context, l *link, envelope []byte) (response, error) {
	r, err := l.post(ctx, envelope)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil || l.spent || c.closed || r.status == http.StatusUnauthorized {
		l.conn.Close()
	} else {
		c.idle = append(c.idle, l)
	}
	return r, err
}

// takeIdle returns nil if there is no link to use again.
func (c *client) takeIdle() (*link, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, errClosed
	}
	for c.refused == nil && len(c.idle) > 0 {
		l := c.idle[len(c.idle)-1]
		c.idle = c.idle[:len(c.idle)-1]
		if len(l.readable) == 0 && time.Since(l.lastUsed) < maxIdle {
			return l, nil
		}
		l.conn.Close()
	}
	return nil, c.refused
}

func (c *client) close() {
	c.stop()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.idle {
		l.conn.Close()
	}
	c.idle, c.closed = nil, true
}
