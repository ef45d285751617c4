package sshhost

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/berth-cd/berth/internal/connect/sshkey"
	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
)

var errPasswordRefused = errors.New("the password was refused")

// A login is one attempt to log in.
type login struct {
	sshkey.Login
	ref string

	// offered are the methods that the host last said it takes.
	offered      []string
	partly       bool
	passwordSent bool
	// question is a prompt that the password does not answer.
	question string
}

// newLogin keeps the agent, if it needs one, until ctx ends.
func newLogin(ctx context.Context, credentials sshkey.Login, ref string) (*login, error) {
	l := &login{Login: credentials, ref: ref}
	if l.User == "" {
		local, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("the secret %q names no user, and the local one is not known; add userName: %w", ref, err)
		}
		l.User = local.Username
	}
	var err error
	if l.Agent {
		if l.Signers, err = agentKeys(ctx); err != nil {
			return nil, step.Fail(step.Authentication, "the secret %q asks for an SSH agent, but %w", ref, err)
		}
	}
	return l, nil
}

func agentKeys(ctx context.Context) ([]ssh.Signer, error) {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if socket == "" {
		return nil, errors.New("SSH_AUTH_SOCK is not set; start ssh-agent and add a key with ssh-add")
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	var signers []ssh.Signer
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		signers, err = agent.NewClient(conn).Signers()
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("none answers at SSH_AUTH_SOCK; start ssh-agent: %w", err)
	case len(signers) == 0:
		return nil, errors.New("the agent has no keys; add one with ssh-add")
	}
	return signers, nil
}

func (l *login) config() *ssh.ClientConfig {
	methods := []ssh.AuthMethod{ssh.PublicKeys(l.Signers...)}
	if l.Signers == nil {
		methods = []ssh.AuthMethod{ssh.PasswordCallback(l.sendPassword), ssh.KeyboardInteractive(l.answer)}
	}
	return &ssh.ClientConfig{User: l.User, Auth: methods, AuthCallback: l.beforeMethod}
}

// beforeMethod keeps a refused password from being tried by another method, which would count twice towards a lockout.
func (l *login) beforeMethod(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	l.offered, l.partly = state.AllowedMethods, len(state.PartialSuccessMethods) > 0
	if l.passwordSent {
		return nil, errPasswordRefused
	}
	return nil, nil
}

func (l *login) sendPassword() (string, error) {
	l.passwordSent = true
	return l.Password, nil
}

func (l *login) answer(_, _ string, prompts []string, echoed []bool) ([]string, error) {
	if len(prompts) == 0 {
		return nil, nil
	}
	asksPassword := len(prompts) == 1 && !echoed[0] && strings.Contains(strings.ToLower(prompts[0]), "passw")
	if !asksPassword || l.passwordSent {
		l.question = strings.TrimSpace(strings.Join(prompts, " "))
		return nil, errPasswordRefused
	}
	l.passwordSent = true
	return []string{l.Password}, nil
}

// refusal explains a failed handshake, or is nil if the login is not to blame. Once a password
// has been sent it always is, so that nobody sends the password again.
func (l *login) refusal(err error) error {
	// The library has no types for these.
	text := strings.ToLower(err.Error())
	tooMany := strings.Contains(text, "too many authentication failures")
	exhausted := strings.Contains(text, "unable to authenticate") || strings.Contains(text, "unexpected message type 51")
	offered := strings.Join(l.offered, ", ")
	switch {
	case l.question != "":
		return step.Fail(step.Authentication, "the host asks %q %q, which Berth cannot answer; check the password in %q, or log in with a key", l.User, l.question, l.ref)
	case l.partly && (exhausted || l.passwordSent):
		return step.Fail(step.Authentication, "the host wants %q to log in by %s as well, and Berth uses one method only", l.User, offered)
	case l.passwordSent:
		return step.Fail(step.Authentication, "%w for the user %q; check userName and password in %q", errPasswordRefused, l.User, l.ref)
	case strings.Contains(text, "agent: "):
		return step.Fail(step.Authentication, "the SSH agent did not sign with its key; unlock it, or add the key again: %w", err)
	case !exhausted && !tooMany:
		return nil
	case l.Signers == nil:
		return step.Fail(step.Authentication, "the host asks %q for no password (it offers %s); give %q a key", l.User, offered, l.ref)
	case tooMany && l.Agent:
		return step.Fail(step.Authentication, "%w for the user %q: the host hung up after trying some of the agent's %d keys; keep fewer there, or name the key in %q",
			remote.ErrKeyRefused, l.User, len(l.Signers), l.ref)
	}
	return step.Fail(step.Authentication, "%w for the user %q (the host offers %s); check userName in %q, and that user's authorized_keys",
		remote.ErrKeyRefused, l.User, offered, l.ref)
}
