// Package session gives a step its connection to a host: one for each host in a run, by the transport
// that the credentials call for. Its errors name the host.
package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth-cd/berth/internal/connect/sshkey"
	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/remote/sshhost"
	"github.com/berth-cd/berth/internal/remote/winrm"
	"github.com/berth-cd/berth/internal/step"
)

// Transport is a way to reach a host.
type Transport struct {
	// Deployment is the deployment type that uses it, and Credential the type of its secret document.
	Deployment, Credential string
	Shell                  string
	dial                   remote.Dialer
}

// The transports.
var (
	SSH   = Transport{"Ssh", sshkey.Type, remote.Bash, sshhost.Dial}
	WinRM = Transport{"WinRm", winrm.Type, remote.PowerShell, winrm.Dial}
)

// HostKeyProperty is the property of a host that has the public key which it must show.
const HostKeyProperty = "hostKey"

// Login is how a stage or a step logs in to hosts.
type Login struct {
	CredentialsRef string
	// Patience is how long a host that does not answer is tried again. Zero leaves that to Open.
	Patience time.Duration
}

// Session is a step's use of a connection.
type Session struct {
	remote.Connection
	Transport Transport
	Host      string
}

// Open connects to a host, or takes up the run's connection to it. It waits for one that is not up yet.
func Open(ctx context.Context, env *step.Env, host step.Instance, login Login) (*Session, error) {
	s := &Session{Transport: SSH, Host: host.Name}
	to, err := ParseAddress(host.Name)
	if err != nil {
		return nil, err
	}
	to.CredentialsRef, to.HostKey = login.CredentialsRef, host.Properties[HostKeyProperty]
	credential, _, err := env.Credential(ctx, login.CredentialsRef)
	if err != nil {
		return nil, err
	}
	if credential.Type == WinRM.Credential {
		s.Transport = WinRM
	}
	// Chained pipelines of other projects may give one name to other credentials.
	name := fmt.Sprintf("connection %q %s", fmt.Sprint(to), credential.Spec)
	wait := newWait(time.Now(), host.Provisioned, env.Deadline, login.Patience)
	err = wait.until(ctx, env, func(ctx context.Context) (err error) {
		alive := func(c remote.Connection) bool { return c.Alive(ctx) }
		s.Connection, err = step.Share(ctx, env.Shared, name, alive, func() (remote.Connection, error) { return s.Transport.dial(ctx, env.Host, to) })
		return err
	})
	return s, s.Blame(err)
}

// Blame names the host in an error, which may be nil.
func (s *Session) Blame(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.Canceled):
		err = errors.New("the step was stopped")
	}
	return fmt.Errorf("host %s: %w", s.Host, err)
}
