package infra

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/youmark/pkcs8"

	"github.com/berth-cd/berth/internal/step"
)

var flattenedBlock = regexp.MustCompile(`-----BEGIN ([A-Z ]+)-----([^-]*)-----END`)

func fromBase64(text string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(text), ""), "="))
}

// readBlocks takes PEM, even with its line breaks lost or written as \n, and the base64 of PEM or of
// DER. A block of DER has no type.
func readBlocks(text string) (blocks []*pem.Block) {
	if decoded, err := fromBase64(text); err == nil {
		if text = string(decoded); !strings.Contains(text, "-----BEGIN ") {
			return []*pem.Block{{Bytes: decoded}}
		}
	}
	text = strings.ReplaceAll(text, `\n`, "\n")
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	if len(blocks) > 0 {
		return blocks
	}
	for _, match := range flattenedBlock.FindAllStringSubmatch(text, -1) {
		if content, err := fromBase64(match[2]); err == nil {
			blocks = append(blocks, &pem.Block{Type: match[1], Bytes: content})
		}
	}
	return blocks
}

// readCertificates returns those in the secret of a key as PEM, and the first of them.
func readCertificates(key, text string) (all []byte, first *x509.Certificate, err error) {
	for _, block := range readBlocks(text) {
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			continue
		}
		if all = append(all, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: block.Bytes})...); first == nil {
			first = certificate
		}
	}
	if first == nil {
		return nil, nil, step.Fail(step.Authentication, "the secret of %s holds no certificate; store it as PEM, or as the base64 of that", key)
	}
	return all, first, nil
}

// readKeyPair returns a client's certificates and its decrypted key, as PEM.
func readKeyPair(certificateText, keyText, passphrase string) (certificates, key []byte, err error) {
	certificates, own, err := readCertificates("clientCertRef", certificateText)
	if err != nil {
		return nil, nil, err
	}
	if key, err = readKey(keyText, passphrase); err != nil {
		return nil, nil, step.Fail(step.Authentication, "%w", err)
	}
	if _, err := tls.X509KeyPair(certificates, key); err != nil {
		return nil, nil, step.Fail(step.Authentication, "the key of clientKeyRef does not belong to the certificate of clientCertRef; store a pair")
	}
	if time.Now().After(own.NotAfter) {
		return nil, nil, step.Fail(step.Authentication, "the certificate of clientCertRef expired on %s; store a new one", own.NotAfter.Format(time.DateOnly))
	}
	return certificates, key, nil
}

func readKey(text, passphrase string) ([]byte, error) {
	for _, block := range readBlocks(text) {
		key := parseKey(block, []byte(passphrase))
		encrypted := block.Type == "ENCRYPTED PRIVATE KEY" || block.Headers["DEK-Info"] != ""
		switch {
		case key != nil:
			plain, err := x509.MarshalPKCS8PrivateKey(key)
			return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: plain}), err
		case encrypted && passphrase == "":
			return nil, errors.New("the key of clientKeyRef is encrypted; add a clientKeyPassphraseRef")
		case encrypted:
			return nil, errors.New("the passphrase of clientKeyPassphraseRef does not open the key; correct it, or store the key unencrypted")
		}
	}
	return nil, errors.New("the secret of clientKeyRef holds no private key; store it as PEM, or as the base64 of that")
}

// parseKey returns nil for a block that is no key, or that the passphrase does not open.
func parseKey(block *pem.Block, passphrase []byte) any {
	der := block.Bytes
	if block.Headers["DEK-Info"] != "" {
		der, _ = x509.DecryptPEMBlock(block, passphrase) //nolint:staticcheck // Weak, but it is what "openssl rsa" has long written.
	}
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key
	}
	return decryptPKCS8(der, passphrase)
}

func decryptPKCS8(der, passphrase []byte) (key any) {
	// The library panics on a key whose data is cut short.
	defer func() { _ = recover() }()
	if decrypted, err := pkcs8.ParsePKCS8PrivateKey(der, passphrase); err == nil {
		key = decrypted
	}
	return key
}
