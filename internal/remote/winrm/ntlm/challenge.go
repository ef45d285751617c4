package ntlm

import (
	"bytes"
	"crypto/md5"
	"errors"
	"slices"
	"time"
)

// The attributes of a challenge or a response (MS-NLMP 2.2.2.1).
const (
	attributeEnd       = 0
	attributeFlags     = 6
	attributeTimestamp = 7
	attributeService   = 9
	attributeBinding   = 10

	hasIntegrityCode = 2
)

var errMalformed = errors.New("the host's NTLM challenge is malformed; check that the port is WinRM's")

type attribute struct {
	id    uint16
	value []byte
}

type challenge struct {
	flags      uint32
	nonce      []byte
	attributes []attribute
}

func parseChallenge(message []byte) (challenge, error) {
	if len(message) < 48 || !bytes.HasPrefix(message, []byte(signature)) || le.Uint32(message[8:]) != 2 {
		return challenge{}, errMalformed
	}
	c := challenge{flags: le.Uint32(message[20:]), nonce: message[24:32]}
	size, at := int64(le.Uint16(message[40:])), int64(le.Uint32(message[44:]))
	if size > maxField || at+size > int64(len(message)) {
		return challenge{}, errMalformed
	}
	for rest := message[at : at+size]; len(rest) >= 4; {
		id, end := le.Uint16(rest), 4+int(le.Uint16(rest[2:]))
		if id == attributeEnd {
			return c, nil
		}
		if end > len(rest) {
			break
		}
		c.attributes, rest = append(c.attributes, attribute{id, rest[4:end]}), rest[end:]
	}
	return challenge{}, errMalformed
}

// timestamp prefers the server's time, so that the two clocks need not agree.
func (c challenge) timestamp(now time.Time) []byte {
	for _, a := range c.attributes {
		if a.id == attributeTimestamp && len(a.value) == 8 {
			return a.value
		}
	}
	const ticksFrom1601To1970 = 116444736000000000
	return le.AppendUint64(nil, uint64(now.UnixNano()/100+ticksFrom1601To1970))
}

// answer returns the server's attributes with the client's added.
func (c challenge) answer(l Login) (encoded []byte) {
	add := func(id uint16, value []byte) {
		encoded = append(le.AppendUint16(le.AppendUint16(encoded, id), uint16(len(value))), value...)
	}
	flags := uint32(hasIntegrityCode)
	for _, a := range c.attributes {
		switch a.id {
		case attributeFlags:
			if len(a.value) == 4 {
				flags |= le.Uint32(a.value)
			}
		case attributeService, attributeBinding:
			// Whoever relays a login would like to choose these.
		default:
			add(a.id, a.value)
		}
	}
	var binding [md5.Size]byte
	if l.Binding != nil {
		noAddresses := make([]byte, 16)
		binding = md5.Sum(slices.Concat(le.AppendUint32(noAddresses, uint32(len(l.Binding))), l.Binding))
	}
	add(attributeFlags, le.AppendUint32(nil, flags))
	add(attributeBinding, binding[:])
	add(attributeService, wide(l.Service))
	add(attributeEnd, nil)
	return encoded
}
