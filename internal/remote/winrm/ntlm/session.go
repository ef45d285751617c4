package ntlm

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/rc4" //nolint:staticcheck // The protocol prescribes it.
	"errors"
	"slices"
)

// SignatureSize is the length of the signature of a sealed message.
const SignatureSize = 16

// Session encrypts and signs the messages of one connection, in order (MS-NLMP 3.4).
type Session struct{ out, in direction }

type direction struct {
	signingKey []byte
	cipher     *rc4.Cipher
	sequence   uint32
}

func newSession(key []byte) *Session {
	return &Session{out: newDirection(key, "client-to-server"), in: newDirection(key, "server-to-client")}
}

func newDirection(key []byte, name string) direction {
	derive := func(use string) []byte {
		sum := md5.Sum(slices.Concat(key, []byte("session key to "+name+" "+use+" key magic constant\x00")))
		return sum[:]
	}
	return direction{signingKey: derive("signing"), cipher: stream(derive("sealing"))}
}

// Seal returns a message's signature, followed by the message encrypted.
func (s *Session) Seal(message []byte) []byte {
	encrypted := crypt(s.out.cipher, message)
	return slices.Concat(s.out.sign(message), encrypted)
}

// Unseal reverses the server's Seal. After an error the session is of no more use.
func (s *Session) Unseal(sealed []byte) ([]byte, error) {
	if len(sealed) >= SignatureSize {
		message := crypt(s.in.cipher, sealed[SignatureSize:])
		if hmac.Equal(s.in.sign(message), sealed[:SignatureSize]) {
			return message, nil
		}
	}
	return nil, errors.New("an answer has a wrong NTLM signature, so it was changed on its way")
}

func (d *direction) sign(message []byte) []byte {
	sequence := le.AppendUint32(nil, d.sequence)
	d.sequence++
	return slices.Concat([]byte{1, 0, 0, 0}, crypt(d.cipher, mac(d.signingKey, sequence, message)[:8]), sequence)
}

func stream(key []byte) *rc4.Cipher {
	cipher, _ := rc4.NewCipher(key) // Every key is an MD5 sum, whose length is valid.
	return cipher
}

func crypt(cipher *rc4.Cipher, data []byte) []byte {
	result := make([]byte, len(data))
	cipher.XORKeyStream(result, data)
	return result
}
