package wsman

import (
	"bytes"
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"crypto/rc4" //nolint:staticcheck // The protocol prescribes it.
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/md4" //nolint:staticcheck // The protocol prescribes it.
	"golang.org/x/text/encoding/unicode"
)

const (
	// demanded is extended session security, 128-bit keys and key exchange.
	demanded = 0x60080000
	// supported adds Unicode, the target's name, signing, sealing, NTLM, the version and 56-bit keys.
	supported = demanded | 0x82008235
	// targetFlags say that the challenge names a server and has attributes.
	targetFlags = 0x00820000
)

var (
	le    = binary.LittleEndian
	utf16 = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
)

// peer is the state of one TCP connection, which is what NTLM logs in.
type peer struct {
	negotiate, challenge []byte
	in, out              *keys
}

func isMessage(token []byte, kind uint32, size int) bool {
	return len(token) >= size && string(token[:8]) == "NTLMSSP\x00" && le.Uint32(token[8:]) == kind
}

func (p *peer) challengeFor(negotiate []byte) []byte {
	name, nonce := wide("STANDIN"), make([]byte, 8)
	rand.Read(nonce)
	now := le.AppendUint64(nil, uint64(time.Now().Unix()+11644473600)*1e7)
	var info []byte
	for _, pair := range []struct {
		id    uint16
		value []byte
	}{{2, name}, {1, name}, {4, name}, {3, name}, {7, now}, {0, nil}} {
		info = append(le.AppendUint16(le.AppendUint16(info, pair.id), uint16(len(pair.value))), pair.value...)
	}
	place := func(size, at int) []byte {
		return le.AppendUint32(le.AppendUint16(le.AppendUint16(nil, uint16(size)), uint16(size)), uint32(at))
	}
	const unicodeFlag = 1
	flags := le.AppendUint32(nil, le.Uint32(negotiate[12:])&supported|targetFlags|unicodeFlag)
	*p = peer{negotiate: negotiate, challenge: slices.Concat([]byte("NTLMSSP\x00\x02\x00\x00\x00"), place(len(name), 56), flags, nonce,
		make([]byte, 8), place(len(info), 56+len(name)), []byte{10, 0, 0x7c, 0x4f, 0, 0, 0, 15}, name, info)}
	return p.challenge
}

// accept checks an AUTHENTICATE message (MS-NLMP 3.2.5.1.2). A challenge serves once.
func (s *Server) accept(p *peer, message []byte) bool {
	negotiate, challenge := p.negotiate, p.challenge
	*p = peer{}
	if challenge == nil || !isMessage(message, 3, 88) || le.Uint32(message[60:])&demanded != demanded {
		return false
	}
	field := func(at int) []byte {
		size, start := int(le.Uint16(message[at:])), int(le.Uint32(message[at+4:]))
		return message[min(start, len(message)):min(start+size, len(message))]
	}
	response, domain, user, exchanged := field(20), narrow(field(28)), narrow(field(36)), field(52)
	if len(response) < 48 || len(exchanged) != 16 || !s.isUser(domain, user) {
		return false
	}
	hash := md4.New()
	hash.Write(wide(s.Password))
	key := mac(hash.Sum(nil), wide(strings.ToUpper(user)+domain))
	if !hmac.Equal(response[:16], mac(key, challenge[24:32], response[16:])) {
		return false
	}
	sessionKey := crypt(newCipher(mac(key, response[:16])), exchanged)
	attributes := response[44:]
	if flags := attribute(attributes, 6); len(flags) == 4 && flags[0]&2 != 0 {
		if !hmac.Equal(message[72:88], mac(sessionKey, negotiate, challenge, message[:72], make([]byte, 16), message[88:])) {
			return false
		}
	}
	if s.options.TLS && !bytes.Equal(attribute(attributes, 10), s.binding()) {
		return false
	}
	p.in, p.out = newKeys(sessionKey, "client-to-server"), newKeys(sessionKey, "server-to-client")
	return true
}

// isUser takes any domain for a local account, as a host outside a domain does.
func (s *Server) isUser(domain, user string) bool {
	if name, suffix, principal := strings.Cut(user, "@"); principal && domain == "" {
		domain, user = suffix, name
	}
	return strings.EqualFold(user, s.User) && (s.options.Domain == "" || strings.EqualFold(domain, s.options.Domain))
}

func (s *Server) binding() []byte {
	certificate := sha256.Sum256(s.http.Certificate().Raw)
	data := append([]byte("tls-server-end-point:"), certificate[:]...)
	sum := md5.Sum(append(le.AppendUint32(make([]byte, 16), uint32(len(data))), data...))
	return sum[:]
}

func attribute(list []byte, id uint16) []byte {
	for len(list) >= 4 && le.Uint16(list) != 0 {
		end := min(len(list), 4+int(le.Uint16(list[2:])))
		if le.Uint16(list) == id {
			return list[4:end]
		}
		list = list[end:]
	}
	return nil
}

// keys protect the messages of one direction.
type keys struct {
	signing  [md5.Size]byte
	sealing  *rc4.Cipher
	sequence uint32
}

func newKeys(sessionKey []byte, direction string) *keys {
	start := string(sessionKey) + "session key to " + direction
	sealing := md5.Sum([]byte(start + " sealing key magic constant\x00"))
	return &keys{signing: md5.Sum([]byte(start + " signing key magic constant\x00")), sealing: newCipher(sealing[:])}
}

func (k *keys) signature(message []byte) []byte {
	sequence := le.AppendUint32(nil, k.sequence)
	k.sequence++
	return slices.Concat(le.AppendUint32(nil, 1), crypt(k.sealing, mac(k.signing[:], sequence, message)[:8]), sequence)
}

func (k *keys) seal(message []byte) []byte {
	encrypted := crypt(k.sealing, message)
	return append(k.signature(message), encrypted...)
}

func (k *keys) unseal(sealed []byte) []byte {
	message := crypt(k.sealing, sealed[16:])
	if !hmac.Equal(sealed[:16], k.signature(message)) {
		return nil
	}
	return message
}

func newCipher(key []byte) *rc4.Cipher {
	cipher, _ := rc4.NewCipher(key)
	return cipher
}

func crypt(cipher *rc4.Cipher, data []byte) []byte {
	data = bytes.Clone(data)
	cipher.XORKeyStream(data, data)
	return data
}

func mac(key []byte, parts ...[]byte) []byte {
	hash := hmac.New(md5.New, key)
	hash.Write(bytes.Join(parts, nil))
	return hash.Sum(nil)
}

func wide(text string) []byte {
	encoded, _ := utf16.NewEncoder().Bytes([]byte(text))
	return encoded
}

func narrow(encoded []byte) string {
	text, _ := utf16.NewDecoder().Bytes(encoded)
	return string(text)
}
