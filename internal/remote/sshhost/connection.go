package sshhost

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
)

var errDropped = step.Fail(step.Connectivity, "the connection was lost")

type connection struct {
	client   *ssh.Client
	socket   *watchedConn
	patience patience
	closed   chan struct{}

	// sessions counts those that are open, and freed says that one has ended.
	sessions atomic.Int32
	freed    chan struct{}
	// queue has the one caller, of those that were refused a session, that keeps asking.
	queue chan struct{}

	system atomic.Pointer[remote.System]
}

// A watchedConn fails when its peer has sent nothing for too long.
type watchedConn struct {
	net.Conn
	silence time.Duration
	heard   atomic.Int64
}

func (w *watchedConn) Read(p []byte) (int, error) {
	_ = w.SetReadDeadline(time.Now().Add(w.silence))
	n, err := w.Conn.Read(p)
	w.heard.Add(int64(n))
	if err != nil {
		// It frees whoever is stuck in a write.
		_ = w.Close()
	}
	return n, err
}

func newConnection(client *ssh.Client, socket *watchedConn, p patience) *connection {
	c := &connection{
		client: client, socket: socket, patience: p,
		closed: make(chan struct{}), freed: make(chan struct{}, 1), queue: make(chan struct{}, 1),
	}
	go func() {
		_ = client.Wait()
		close(c.closed)
	}()
	go c.keepAlive()
	return c
}

func (c *connection) keepAlive() {
	for {
		select {
		case <-c.closed:
			return
		case <-time.After(c.patience.silence / 4):
			c.ping()
		}
	}
}

// ping takes a refusal for an answer too.
func (c *connection) ping() bool {
	_, _, err := c.client.SendRequest("keepalive@openssh.com", true, nil)
	return err == nil
}

func (c *connection) Alive(ctx context.Context) bool {
	heard, answered := c.socket.heard.Load(), make(chan bool, 1)
	go func() { answered <- c.ping() }()
	select {
	case alive := <-answered:
		return alive
	case <-c.closed:
		return false
	case <-ctx.Done():
		// That the caller gave up says nothing about a connection that others may be using.
		return !remote.IsClosed(c.closed)
	case <-time.After(c.patience.answer):
		// On a slow line, the question may be queued behind a file.
		return c.socket.heard.Load() > heard
	}
}

func (c *connection) Close() error {
	if err := c.client.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// A channel is that of a session. Its ended is closed once the host has closed it too.
type channel struct {
	ssh.Channel
	ended <-chan struct{}
}

// open waits its turn if the host has as many sessions as it allows.
func (c *connection) open(ctx context.Context) (channel, error) {
	opened, err := c.tryOpen(ctx)
	if !isRefusal(err) {
		return opened, err
	}
	select {
	case c.queue <- struct{}{}:
		defer func() { <-c.queue }()
	case <-ctx.Done():
		return channel{}, ctx.Err()
	}
	// A host frees a session's place a moment after it has closed it, so one try is not enough.
	const shortest, longest = 2 * time.Millisecond, 2 * time.Second
	for pause, lastBusy := shortest, time.Now(); ; pause = min(2*pause, longest) {
		if opened, err = c.tryOpen(ctx); !isRefusal(err) {
			return opened, err
		}
		if c.sessions.Load() > 0 {
			lastBusy = time.Now()
		} else if time.Since(lastBusy) > c.patience.answer {
			return channel{}, fmt.Errorf("the host allows no session; check MaxSessions in its sshd_config: %w", err)
		}
		select {
		case <-c.freed:
			pause, lastBusy = shortest, time.Now()
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*ssh.OpenChannelError](err)
	return refused
}

func (c *connection) tryOpen(ctx context.Context) (channel, error) {
	if err := ctx.Err(); err != nil {
		return channel{}, err
	}
	opened, failed := make(chan channel), make(chan error, 1)
	go func() {
		raw, requests, err := c.client.OpenChannel("session", nil)
		if err != nil {
			failed <- err
			return
		}
		select {
		case opened <- c.track(raw, requests):
		case <-ctx.Done():
			_ = raw.Close()
		}
	}()
	select {
	case ch := <-opened:
		return ch, nil
	case err := <-failed:
		if isRefusal(err) {
			return channel{}, err
		}
		return channel{}, errDropped
	case <-c.closed:
		return channel{}, errDropped
	case <-ctx.Done():
		return channel{}, ctx.Err()
	}
}

func (c *connection) track(raw ssh.Channel, requests <-chan *ssh.Request) channel {
	ended := make(chan struct{})
	c.sessions.Add(1)
	go func() {
		ssh.DiscardRequests(requests)
		c.sessions.Add(-1)
		close(ended)
		select {
		case c.freed <- struct{}{}:
		default:
		}
	}()
	return channel{raw, ended}
}
