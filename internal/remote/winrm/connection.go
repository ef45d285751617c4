// Package winrm reaches Windows hosts through the remote shells of WS-Management (MS-WSMV).
//
// Each operation is one PowerShell process in a shell of its own. The command line is always the same:
// the program, from the folder scripts, and all data go to the process's standard input.
package winrm

import (
	"context"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync/atomic"
	"time"

	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
)

const aliveTimeout = 10 * time.Second

type connection struct {
	client    *client
	shells    shellCount
	noProfile bool
	system    atomic.Pointer[remote.System]
}

var _ remote.Dialer = Dial

// Dial logs in to a host, and makes sure that the user may open a shell there.
func Dial(ctx context.Context, host step.Host, to remote.Address) (remote.Connection, error) {
	d, err := findDocument(ctx, host, to.CredentialsRef)
	if err != nil {
		return nil, err
	}
	e, err := d.endpoint(ctx, host, to)
	if err != nil {
		return nil, err
	}
	if e.basic != "" && e.tls == nil {
		log := host.OpenLog("", "")
		fmt.Fprintf(log, "warning: %s is Basic over HTTP, so the password, scripts and files travel in clear; use NTLM, or useSSL\n", to.CredentialsRef)
		if err := log.Close(); err != nil {
			return nil, err
		}
	}
	c := &connection{client: newClient(e), noProfile: d.Auth.Spec.UseNoProfile}
	s, err := c.openShell(ctx)
	if err != nil {
		c.client.close()
		return nil, err
	}
	s.delete(ctx)
	return c, nil
}

func (c *connection) System(ctx context.Context) (remote.System, error) {
	known := c.system.Load()
	if known == nil {
		fields, err := c.ask(ctx, job{program: "system", profile: !c.noProfile})
		if err != nil {
			return remote.System{}, err
		}
		known = &remote.System{Windows: true, Environment: map[string]string{}}
		for name, value := range pairs(fields) {
			known.Environment[strings.ToUpper(name)] = value
		}
		known.Home = known.Environment["USERPROFILE"]
		c.system.Store(known)
	}
	system := *known
	system.Environment = maps.Clone(system.Environment)
	return system, nil
}

func (c *connection) Alive(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, aliveTimeout)
	defer cancel()
	_, err := c.client.post(ctx, []byte(identify))
	return err == nil
}

// Close stops the operations that are under way, and waits until their shells are deleted.
func (c *connection) Close() error {
	c.client.stop()
	c.shells.awaitNone()
	c.client.close()
	return nil
}

func orDiscard(w io.Writer) io.Writer {
	if w == nil {
		return io.Discard
	}
	return w
}
