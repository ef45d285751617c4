package sshhost

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/berth-cd/berth/internal/remote"
)

var errKilled = errors.New("something on the host killed the session")

// A program is shell code that writes the records "begin" and "end" to both of its streams. What
// comes before is the login's noise. "ready" says that it waits for input.
type program struct {
	// shell reads the code from standard input. It must mean the same in every login shell.
	shell string
	// In the code, $__berth is the session's token.
	code           string
	stdout, stderr io.Writer
	// onRecord gets the records of standard output, one at a time.
	onRecord func(kind, text string)
}

// A session is a program at work on the host.
type session struct {
	program
	channel
	conn *connection
	// sent is closed when the code has been sent, and done when the output is over.
	sent, ready, done chan struct{}

	// mu guards the writers and all that follows.
	mu       sync.Mutex
	detached bool
	begun    bool
	// ends counts the streams that came to their "end".
	ends     int
	noise    [2]tail
	writeErr error
}

func (c *connection) start(ctx context.Context, p program) (*session, error) {
	opened, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{program: p, channel: opened, conn: c, sent: make(chan struct{}), ready: make(chan struct{}), done: make(chan struct{})}
	token := rand.Text()
	go func() {
		defer close(s.sent)
		accepted, err := s.SendRequest("exec", true, ssh.Marshal(struct{ Command string }{"exec " + p.shell}))
		if err == nil && accepted {
			// The braces keep a program that arrives in part from running at all.
			_, _ = io.WriteString(s, "set +aeuvx\n{ __berth="+token+"\n"+p.code+"\nexit\n}\n")
		} else {
			_ = s.Close()
		}
	}()
	go func() {
		defer close(s.done)
		var streams sync.WaitGroup
		streams.Go(func() { s.follow(s.Stderr(), token, p.stderr, &s.noise[1], false) })
		s.follow(s, token, p.stdout, &s.noise[0], true)
		streams.Wait()
	}()
	return s, nil
}

func (s *session) follow(stream io.Reader, token string, output io.Writer, noise *tail, isStdout bool) {
	to := io.Writer(noise)
	split(stream, token, func(data []byte) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.detached && to != nil {
			_, err := to.Write(data)
			s.writeErr = cmp.Or(s.writeErr, err)
		}
	}, func(kind, text string) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.detached {
			return false
		}
		switch {
		case kind == "begin":
			to, s.begun = output, true
		case kind == "end":
			s.ends++
		case kind == "ready" && !remote.IsClosed(s.ready):
			close(s.ready)
		}
		if isStdout {
			s.onRecord(kind, text)
		}
		return kind != "end"
	})
	// The streams share a window, which what a daemon prints to this one must not fill.
	go func() { _, _ = io.Copy(io.Discard, stream) }()
}

// send gives the program more input, without waiting for a line that may be stuck.
func (s *session) send(text string) {
	go func() {
		<-s.sent
		_, _ = io.WriteString(s, text)
	}()
}

// await reports whether the program got ready, rather than ended or was given up.
func (s *session) await(ctx context.Context) bool {
	select {
	case <-s.ready:
		return true
	case <-s.done:
	case <-ctx.Done():
	}
	return false
}

// detach closes the session. From then on nothing is written or recorded, and its fields may be read.
func (s *session) detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.detached = true
	go func() { _ = s.Close() }()
}

// abandon closes the program's input, at which it cleans up, and gives it a moment to do so.
func (s *session) abandon() {
	s.detach()
	select {
	case <-s.ended:
	case <-time.After(s.conn.patience.answer):
	}
}

// finish waits for the program's end. It is an error if there was none.
func (s *session) finish(ctx context.Context) error {
	select {
	case <-s.done:
	case <-ctx.Done():
		s.abandon()
		return ctx.Err()
	}
	s.detach()
	switch {
	case s.ends == 2:
		return s.writeErr
	case !s.conn.Alive(context.WithoutCancel(ctx)):
		return errDropped
	case s.begun:
		return errKilled
	}
	name, _, _ := strings.Cut(s.shell, " ")
	said := slices.DeleteFunc([]string{s.noise[1].lastLine(), s.noise[0].lastLine()}, func(line string) bool { return line == "" })
	return fmt.Errorf("the host did not start %s; it must be on the user's PATH, and the user must be allowed to run commands (the host said %q)",
		name, strings.Join(said, "; "))
}
