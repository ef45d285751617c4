package sshhost

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

// trust decides whether a key is that of the host at an address.
type trust struct {
	known
	host    step.Host
	address string
	// fix says what to do about a change of key that was meant, if known_hosts has no part in it.
	fix string
}

// hostKeyError carries an error through the handshake.
type hostKeyError struct{ error }

func loadTrust(ctx context.Context, host step.Host, address, given string) (*trust, error) {
	t := &trust{host: host, address: address}
	if given != "" {
		key, err := parsePublicKey(given)
		if err != nil {
			return nil, errors.New(`the host key that was given is not a public key; give a line of a .pub file, such as "ssh-ed25519 AAAA…"`)
		}
		t.keys, t.fix = []knownKey{{key, "the host key that was given"}}, "give the new key"
		return t, nil
	}
	var err error
	if t.known, err = readKnownHosts(address); err == nil && t.isStranger() {
		_, err = t.recall(ctx)
	}
	return t, err
}

func (t *trust) isStranger() bool { return len(t.keys)+len(t.authorities) == 0 }

// recall takes up the key in the ledger, if there is one.
func (t *trust) recall(ctx context.Context) (ledger.Entry, error) {
	entry, err := t.host.Entry(ctx, ledger.Key{Kind: ledger.HostKeyKind, Name: t.address})
	if err != nil || entry.HostKey == "" {
		return entry, err
	}
	t.fix = fmt.Sprintf("run `berth host forget %s`", t.address)
	key, err := parsePublicKey(entry.HostKey)
	if err != nil {
		return entry, fmt.Errorf("the recorded host key cannot be read; %s", t.fix)
	}
	t.keys = []knownKey{{key, "the key recorded on first use"}}
	return entry, nil
}

// algorithms puts those of the known keys first, since a host shows only one of its keys.
func (t *trust) algorithms() []string {
	var certified, familiar, others []string
	for _, algorithm := range append([]string{ssh.KeyAlgoED25519}, ssh.SupportedAlgorithms().HostKeys...) {
		keyType := algorithm
		if strings.HasPrefix(algorithm, "rsa-") {
			keyType = ssh.KeyAlgoRSA
		}
		switch {
		case strings.Contains(algorithm, "-cert"):
			if len(t.authorities) > 0 {
				certified = append(certified, algorithm)
			}
		case slices.ContainsFunc(t.keys, func(k knownKey) bool { return k.Type() == keyType }):
			familiar = append(familiar, algorithm)
		default:
			others = append(others, algorithm)
		}
	}
	return slices.Concat(certified, familiar, others)
}

// callback is called again at each exchange of keys, when ctx and the step's host may be gone.
func (t *trust) callback(ctx context.Context) ssh.HostKeyCallback {
	var accepted ssh.PublicKey
	return func(_ string, _ net.Addr, shown ssh.PublicKey) error {
		if accepted != nil {
			if !sameKey(accepted, plainKey(shown)) {
				return errors.New("the host's key changed during the connection")
			}
			return nil
		}
		if err := t.check(ctx, shown); err != nil {
			return hostKeyError{err}
		}
		accepted = plainKey(shown)
		return nil
	}
}

func (t *trust) check(ctx context.Context, shown ssh.PublicKey) error {
	key := plainKey(shown)
	certificate, _ := shown.(*ssh.Certificate)
	for _, revoked := range t.revoked {
		if sameKey(plainKey(revoked.PublicKey), key) || certificate != nil && sameKey(revoked.PublicKey, certificate.SignatureKey) {
			return step.Fail(step.Authentication, "the host's key %s is revoked by %s; give the host a new key", describe(key), revoked.place)
		}
	}
	if t.isStranger() {
		if err := t.record(ctx, key); err != nil {
			return err
		}
	}
	if holds(t.keys, key) {
		return nil
	}
	if len(t.authorities) > 0 && (certificate != nil || len(t.keys) == 0) {
		return t.checkCertificate(shown)
	}
	expected := t.keys[max(0, slices.IndexFunc(t.keys, func(k knownKey) bool { return k.Type() == key.Type() }))]
	fix := t.fix
	if fix == "" {
		fix = "replace or delete that line"
	}
	return step.Fail(step.Authentication, "the host key has changed: the host shows %s, but %s is %s; someone may be posing as the host, or if it was rebuilt, %s",
		describe(key), expected.place, describe(expected.PublicKey), fix)
}

func (t *trust) checkCertificate(shown ssh.PublicKey) error {
	checker := ssh.CertChecker{IsHostAuthority: func(signer ssh.PublicKey, _ string) bool { return holds(t.authorities, signer) }}
	if err := checker.CheckHostKey(t.address, nil, shown); err != nil {
		return step.Fail(step.Authentication, "the host's key %s has no valid certificate from the authority on %s (%w); certify the key, or add it to that file",
			describe(plainKey(shown)), t.authorities[0].place, err)
	}
	return nil
}

// recording keeps two first uses of an address from each trusting a key of its own.
var recording sync.Mutex

func (t *trust) record(ctx context.Context, key ssh.PublicKey) error {
	recording.Lock()
	defer recording.Unlock()
	entry, err := t.recall(ctx)
	if err != nil || !t.isStranger() {
		return err
	}
	entry.HostKey = string(bytes.TrimSpace(ssh.MarshalAuthorizedKey(key)))
	if err := t.host.SaveEntry(ctx, entry); err != nil {
		return err
	}
	t.keys = []knownKey{{PublicKey: key}}
	(&step.Env{Host: t.host}).Logf("first use of %s: recorded its host key %s", t.address, describe(key))
	return nil
}

func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if certificate, ok := key.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

func holds(keys []knownKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(k knownKey) bool { return sameKey(k.PublicKey, key) })
}

func describe(key ssh.PublicKey) string { return key.Type() + " " + ssh.FingerprintSHA256(key) }
