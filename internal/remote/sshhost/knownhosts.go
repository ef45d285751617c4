package sshhost

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// A knownKey is a public key, and where it is written.
type knownKey struct {
	ssh.PublicKey
	place string
}

// known is what is known about one host.
//
// The knownhosts package cannot fill it: that does not tell an authority from a host's key, trips
// over a byte order mark, and unlike ssh lets "*" match on port 22 only.
type known struct {
	keys, authorities, revoked []knownKey
}

func readKnownHosts(address string) (known, error) {
	files := []string{"/etc/ssh/ssh_known_hosts"}
	if home, err := os.UserHomeDir(); err == nil {
		files = []string{filepath.Join(home, ".ssh", "known_hosts"), files[0]}
	}
	var k known
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return k, fmt.Errorf("the host's key cannot be checked; make known_hosts readable: %w", err)
		}
		k.add(file, string(content), knownhosts.Normalize(address))
	}
	return k, nil
}

// add takes up the lines for a name, which is HOST or [HOST]:PORT, and skips those that make no sense.
func (k *known) add(file, content, name string) {
	for i, line := range strings.Split(strings.TrimPrefix(content, "\ufeff"), "\n") {
		fields, marker := strings.Fields(line), ""
		if len(fields) > 0 && fields[0][0] == '@' {
			marker, fields = fields[0], fields[1:]
		}
		if len(fields) < 3 || fields[0][0] == '#' || marker != "@revoked" && !matchesHost(fields[0], name) {
			continue
		}
		key, err := parsePublicKey(fields[1] + " " + fields[2])
		list := map[string]*[]knownKey{"": &k.keys, "@cert-authority": &k.authorities, "@revoked": &k.revoked}[marker]
		if err == nil && list != nil {
			*list = append(*list, knownKey{key, fmt.Sprintf("line %d of %s", i+1, file)})
		}
	}
}

func parsePublicKey(line string) (ssh.PublicKey, error) {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	return key, err
}

var onlyWildcards = strings.NewReplacer(`[`, `\[`, `]`, `\]`, `\`, `\\`)

func matchesHost(patterns, name string) bool {
	if hashed, ok := strings.CutPrefix(patterns, "|1|"); ok {
		encodedSalt, hash, _ := strings.Cut(hashed, "|")
		salt, err := base64.StdEncoding.DecodeString(encodedSalt)
		mac := hmac.New(sha1.New, salt)
		mac.Write([]byte(name))
		return err == nil && hash == base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	matched := false
	for pattern := range strings.SplitSeq(strings.ToLower(patterns), ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if strings.HasSuffix(pattern, "]:22") {
			pattern = knownhosts.Normalize(pattern)
		}
		if ok, _ := path.Match(onlyWildcards.Replace(pattern), name); ok {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}
