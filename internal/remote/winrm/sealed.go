package winrm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/berth-cd/berth/internal/remote/winrm/ntlm"
)

// The body of a sealed message (MS-WSMV 2.2.9.1.1) looks like MIME, but has no blank lines.
const (
	sealedProtocol = "application/HTTP-SPNEGO-session-encrypted"
	sealedType     = `multipart/encrypted;protocol="` + sealedProtocol + `";boundary="Encrypted Boundary"`
	boundary       = "--Encrypted Boundary"
	payloadType    = "Content-Type: application/octet-stream\r\n"
)

func wrapSealed(sealed []byte) []byte {
	body := fmt.Appendf(nil, "%[1]s\r\n\tContent-Type: %[2]s\r\n\tOriginalContent: type=%[3]s;Length=%[4]d\r\n%[1]s\r\n\t%[5]s",
		boundary, sealedProtocol, soapType, len(sealed)-ntlm.SignatureSize, payloadType)
	body = binary.LittleEndian.AppendUint32(body, ntlm.SignatureSize)
	return append(append(body, sealed...), boundary+"--\r\n"...)
}

func unwrapSealed(body []byte) ([]byte, error) {
	_, payload, _ := bytes.Cut(body, []byte(payloadType))
	payload, closed := bytes.CutSuffix(bytes.TrimSuffix(payload, []byte("\r\n")), []byte(boundary+"--"))
	if !closed || len(payload) < 4 || binary.LittleEndian.Uint32(payload) != ntlm.SignatureSize {
		return nil, errors.New("an encrypted answer is malformed")
	}
	return payload[4:], nil
}
