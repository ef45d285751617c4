// Package sshhost reaches hosts over SSH.
//
// Each operation is one session. Its command line only starts a shell, which reads a program from
// standard input. So no user's text passes through the login shell, or shows in a list of processes.
package sshhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/berth-cd/berth/internal/connect/sshkey"
	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
)

const defaultPort = 22

// patience is how long the transport waits for things.
type patience struct {
	// login covers connecting, the handshake and logging in.
	login time.Duration
	// silence is how long a host may send nothing, though it is asked to.
	silence time.Duration
	// interrupt is the time between a script's SIGINT and its SIGKILL, in whole seconds.
	interrupt time.Duration
	// answer is for what a host should do at once.
	answer time.Duration
}

// Dial is the remote.Dialer for SSH.
func Dial(ctx context.Context, host step.Host, to remote.Address) (remote.Connection, error) {
	return patience{login: 15 * time.Second, silence: time.Minute, interrupt: 10 * time.Second, answer: 5 * time.Second}.dial(ctx, host, to)
}

func (p patience) dial(ctx context.Context, host step.Host, to remote.Address) (remote.Connection, error) {
	credentials, err := sshkey.LoadLogin(ctx, host, to.CredentialsRef)
	if err != nil {
		return nil, err
	}
	port := cmp.Or(to.Port, credentials.Port, defaultPort)
	if to.Host == "" || port < 1 || port > 65535 {
		return nil, errors.New("the address is not valid; give a host's name or IP address, and a port from 1 to 65535")
	}
	address := net.JoinHostPort(strings.ToLower(to.Host), strconv.Itoa(port))
	trust, err := loadTrust(ctx, host, address, to.HostKey)
	if err != nil {
		return nil, err
	}
	bounded, cancel := context.WithTimeout(ctx, p.login)
	defer cancel()
	login, err := newLogin(bounded, credentials, to.CredentialsRef)
	if err != nil {
		return nil, err
	}
	config := login.config()
	config.HostKeyAlgorithms, config.HostKeyCallback = trust.algorithms(), trust.callback(ctx)

	c, err := p.connect(bounded, address, config)
	switch {
	case err == nil:
		return c, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case bounded.Err() != nil:
		return nil, step.Fail(step.Connectivity, "SSH on port %d did not answer within %s; check that the host is up and that no firewall is in the way", port, p.login)
	}
	if refusal, ok := errors.AsType[hostKeyError](err); ok {
		return nil, refusal.error
	}
	return nil, cmp.Or(login.refusal(err), explainHandshake(err, port))
}

func (p patience) connect(ctx context.Context, address string, config *ssh.ClientConfig) (*connection, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	watched := &watchedConn{Conn: socket, silence: p.silence}
	disarm := context.AfterFunc(ctx, func() { _ = socket.Close() })
	conn, channels, requests, err := ssh.NewClientConn(watched, address, config)
	if !disarm() {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return newConnection(ssh.NewClient(conn, channels, requests), watched, p), nil
}

func explainHandshake(err error, port int) error {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return step.Fail(step.Connectivity, "the name could not be resolved: %s", lookup.Err)
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return step.Fail(step.Connectivity, "SSH on port %d cannot be reached: %w", port, network.Err)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return step.Fail(step.Connectivity, "port %d closed the connection before the login; check that it serves SSH", port)
	}
	if _, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return fmt.Errorf("the host offers only algorithms that Berth does not use; upgrade its SSH server: %w", err)
	}
	return step.Fail(step.Connectivity, "port %d: %w", port, err)
}
