// Package ntlm is the client's side of NTLMv2 with session security, as MS-NLMP defines it.
package ntlm

import (
	"bytes"
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"golang.org/x/crypto/md4" //nolint:staticcheck // The protocol prescribes it.
)

const (
	flagUnicode          = 1 << 0
	flagRequestTarget    = 1 << 2
	flagSign             = 1 << 4
	flagSeal             = 1 << 5
	flagNTLM             = 1 << 9
	flagAlwaysSign       = 1 << 15
	flagExtendedSecurity = 1 << 19
	flagTargetInfo       = 1 << 23
	flagVersion          = 1 << 25
	flag128              = 1 << 29
	flagKeyExchange      = 1 << 30

	required = flagUnicode | flagSign | flagSeal | flagExtendedSecurity | flag128 | flagKeyExchange
	offered  = required | flagRequestTarget | flagNTLM | flagAlwaysSign | flagTargetInfo | flagVersion
)

const (
	signature = "NTLMSSP\x00"
	// version has no product version, and the current revision of the protocol.
	version = "\x00\x00\x00\x00\x00\x00\x00\x0f"
	// maxField is far more than a name or a list of attributes needs, and keeps lengths within 16 bits.
	maxField = 8 << 10
)

var le = binary.LittleEndian

// Login is who logs in, and to what.
type Login struct {
	Domain, User, Password string
	// Service is the server's principal name, such as HTTP/web1.
	Service string
	// Binding, if set, is the application data of the channel binding, which ties the login to a TLS connection.
	Binding []byte
}

// Negotiate returns the message that starts a login.
func Negotiate() []byte {
	message := le.AppendUint32(le.AppendUint32([]byte(signature), 1), offered)
	noName := []byte{0, 0, 0, 0, 40, 0, 0, 0}
	return slices.Concat(message, noName, noName, []byte(version))
}

// Authenticate answers the server's reply to Negotiate. The session serves once the server accepts the answer.
func (l Login) Authenticate(challengeMessage []byte) ([]byte, *Session, error) {
	c, err := parseChallenge(challengeMessage)
	switch {
	case err != nil:
		return nil, nil, err
	case c.flags&required != required:
		return nil, nil, errors.New("the host does not offer NTLMv2 with 128-bit session security; allow that in its security policy")
	case len(l.Domain)+len(l.User)+len(l.Service) > maxField:
		return nil, nil, errors.New("the user's name is too long; check username and domain")
	}
	clientNonce, sessionKey := make([]byte, 8), make([]byte, 16)
	rand.Read(clientNonce)
	rand.Read(sessionKey)
	response, baseKey := l.respond(c.nonce, clientNonce, c.timestamp(time.Now()), c.answer(l))

	const micAt, payloadAt = 72, 88
	// An LM response of zeros goes with a message integrity code.
	fields := [][]byte{make([]byte, 24), response, wide(l.Domain), wide(l.User), nil, crypt(stream(baseKey), sessionKey)}
	message, at := le.AppendUint32([]byte(signature), 3), payloadAt
	for _, field := range fields {
		message = le.AppendUint16(le.AppendUint16(message, uint16(len(field))), uint16(len(field)))
		message = le.AppendUint32(message, uint32(at))
		at += len(field)
	}
	message = slices.Concat(le.AppendUint32(message, c.flags&offered), []byte(version), make([]byte, 16), bytes.Join(fields, nil))
	copy(message[micAt:], mac(sessionKey, Negotiate(), challengeMessage, message))
	return message, newSession(sessionKey), nil
}

// respond computes the NTLMv2 response and the session's base key (MS-NLMP 3.3.2).
func (l Login) respond(serverNonce, clientNonce, timestamp, attributes []byte) (response, baseKey []byte) {
	hash := md4.New()
	hash.Write(wide(l.Password))
	key := mac(hash.Sum(nil), wide(strings.ToUpper(l.User)+l.Domain))
	reserved := make([]byte, 4)
	blob := slices.Concat([]byte{1, 1, 0, 0}, reserved, timestamp, clientNonce, reserved, attributes, reserved)
	proof := mac(key, serverNonce, blob)
	return slices.Concat(proof, blob), mac(key, proof)
}

func mac(key []byte, parts ...[]byte) []byte {
	hash := hmac.New(md5.New, key)
	for _, part := range parts {
		hash.Write(part)
	}
	return hash.Sum(nil)
}

func wide(text string) (encoded []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = le.AppendUint16(encoded, unit)
	}
	return encoded
}
