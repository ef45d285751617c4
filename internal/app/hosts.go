package app

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/ledger"
)

// KnownHost is an SSH host whose key Berth recorded when it first connected.
type KnownHost struct {
	// Host has the port too.
	Host        string `json:"host"`
	Key         string `json:"key"`
	Fingerprint string `json:"fingerprint"`
}

// Hosts lists the recorded host keys.
func (a *App) Hosts(ctx context.Context) ([]KnownHost, error) {
	hosts := []KnownHost{}
	if exists, err := a.openIfExists(ctx); !exists {
		return hosts, err
	}
	entries, err := a.store.Entries(ctx)
	for _, entry := range entries {
		if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(entry.HostKey)); err == nil {
			hosts = append(hosts, KnownHost{entry.Key.Name, strings.TrimSpace(entry.HostKey), ssh.FingerprintSHA256(key)})
		}
	}
	slices.SortFunc(hosts, func(a, b KnownHost) int { return cmp.Compare(a.Host, b.Host) })
	return hosts, err
}

// ForgetHost drops the recorded keys of a host, on all its ports unless one is named, and returns them.
func (a *App) ForgetHost(ctx context.Context, name string) ([]KnownHost, error) {
	hosts, err := a.Hosts(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	hosts = slices.DeleteFunc(hosts, func(known KnownHost) bool {
		names = append(names, known.Host)
		bare, _, _ := net.SplitHostPort(known.Host)
		return !strings.EqualFold(name, known.Host) && !strings.EqualFold(strings.Trim(name, "[]"), bare)
	})
	if len(hosts) == 0 {
		return nil, fmt.Errorf("no key is recorded for the host %q%s", name, cmp.Or(diag.DidYouMean(name, names), "; see `berth host list`"))
	}
	for _, known := range hosts {
		if err := a.store.SaveEntry(ctx, ledger.Entry{Key: ledger.Key{Kind: ledger.HostKeyKind, Name: known.Host}}); err != nil {
			return nil, err
		}
	}
	return hosts, nil
}
