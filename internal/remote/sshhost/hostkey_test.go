package sshhost

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

func (f *fixture) publicKey() ssh.PublicKey {
	key, err := parsePublicKey(f.HostKey)
	must(f.t, err)
	return key
}

func (f *fixture) addHostKey(name string, private crypto.Signer) ssh.PublicKey {
	block, err := ssh.MarshalPrivateKey(private, "")
	must(f.t, err)
	f.write(name, string(pem.EncodeToMemory(block)))
	public, err := ssh.NewPublicKey(private.Public())
	must(f.t, err)
	return public
}

func TestFirstUseRecordsTheKey(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure("RekeyLimit 16K")
	first, key := ssh.FingerprintSHA256(f.publicKey()), ledger.Key{Kind: ledger.HostKeyKind, Name: f.Address}
	ctx, cancel := context.WithCancel(t.Context())
	conn, err := Dial(ctx, f.engine, f.to)
	cancel()
	must(t, err)
	defer conn.Close()
	must(t, put(t.Context(), conn, "file", strings.Repeat("x", 100<<10)))
	must(t, f.connect().Remove(t.Context(), "file"))
	if log := f.engine.log.String(); f.engine.entries[key].HostKey != f.HostKey || strings.Count(log, first) != 1 {
		t.Errorf("recorded %v, and logged %q", f.engine.entries, log)
	}

	f.Rekey()
	_, err = f.dial()
	wantKeyRefused(t, err, false, first, ssh.FingerprintSHA256(f.publicKey()), "`berth host forget "+f.Address+"`")
	if f.Logins() != 2 {
		t.Errorf("%d logins", f.Logins())
	}
	f.to.HostKey = f.HostKey + " a comment"
	f.connect()
	f.to.HostKey = "SHA256:abc"
	_, err = f.dial()
	wantFailure(t, err, step.Unknown, "not a public key")
	f.to.HostKey, f.engine.entries[key] = "", ledger.Entry{Key: key}
	f.connect()
}

func TestKnownHosts(t *testing.T) {
	f, home := newFixture(t), t.TempDir()
	t.Setenv("HOME", home)
	file := filepath.Join(home, ".ssh", "known_hosts")
	ecdsaKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 2048)
	byECDSA, byRSA := line(f.addHostKey("ecdsa", ecdsaKey)), line(f.addHostKey("rsa", rsaKey))
	authority, stranger := newSigner(t), newSigner(t).PublicKey()
	f.write("cert", certify(t, authority, f.publicKey(), ssh.HostCert, "127.0.0.1"))
	f.Configure("HostKey "+f.path("ecdsa"), "HostKey "+f.path("rsa"), "HostCertificate "+f.path("cert"))
	name, own, signer := knownhosts.Normalize(f.Address)+" ", f.HostKey+"\n", line(authority.PublicKey())

	for title, c := range map[string]struct{ content, failure string }{
		"hashed":            {content: knownhosts.HashHostname(knownhosts.Normalize(f.Address)) + " " + own},
		"from Windows":      {content: "\ufeff" + name + f.HostKey + " a long comment\r\n"},
		"among bad lines":   {content: "nonsense\n" + name + "ssh-ed25519 !!\n@odd * a b\n|1|x a b\n" + name + line(stranger) + "[127.*]:* " + own},
		"ECDSA":             {content: name + byECDSA},
		"RSA":               {content: name + byRSA},
		"authority":         {content: "@cert-authority * " + signer},
		"beside authority":  {content: "@cert-authority * " + line(stranger) + name + own},
		"changed":           {"# a comment\n" + name + line(stranger), "line 2 of " + file + " is ssh-ed25519 " + ssh.FingerprintSHA256(stranger)},
		"other authority":   {"@cert-authority * " + line(stranger), "no valid certificate"},
		"key as authority":  {"@cert-authority * " + own, "no valid certificate"},
		"revoked":           {"@revoked * " + own, "revoked by line 1"},
		"revoked authority": {"@cert-authority * " + signer + "@revoked * " + signer, "revoked by line 2"},
	} {
		t.Run(title, func(t *testing.T) {
			writeFile(t, file, c.content)
			if _, err := f.dial(); c.failure != "" {
				wantKeyRefused(t, err, false, c.failure)
			} else {
				must(t, err)
			}
			if len(f.engine.entries) > 0 {
				t.Fatalf("recorded %v", f.engine.entries)
			}
		})
	}
	writeFile(t, file, fmt.Sprintf("127.0.0.1 %s*,!%s%s", line(stranger), name, line(stranger)))
	if f.connect(); len(f.engine.entries) != 1 {
		t.Error("lines for other ports and hosts kept the key from being recorded")
	}
}
