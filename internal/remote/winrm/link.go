package winrm

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/berth-cd/berth/internal/remote/winrm/ntlm"
	"github.com/berth-cd/berth/internal/step"
)

const (
	loginTimeout = 30 * time.Second
	maxResponse  = 4 * maxEnvelope
	soapType     = "application/soap+xml;charset=UTF-8"
)

// endpoint is a host's WinRM service, and the login for it.
type endpoint struct {
	address string
	// tls is nil for HTTP.
	tls *tls.Config
	// basic is the token of a Basic login. Without it, the login is by NTLM.
	basic string
	login ntlm.Login
}

func (e *endpoint) url() *url.URL {
	if e.tls != nil {
		return &url.URL{Scheme: "https", Host: e.address, Path: "/wsman"}
	}
	return &url.URL{Scheme: "http", Host: e.address, Path: "/wsman"}
}

// link is one TCP connection, which is what NTLM authenticates. The pool of net/http would not keep
// a login and its keys with their connection, and may send a request twice.
type link struct {
	*endpoint
	conn   net.Conn
	limit  io.LimitedReader
	reader *bufio.Reader
	// readable gets a value when the host sends something or hangs up.
	readable chan error
	// authorization goes with the next request.
	authorization string
	// session is set if messages are sealed.
	session *ntlm.Session
	// spent says that the link can carry no further request.
	spent    bool
	lastUsed time.Time
}

type response struct {
	status int
	header http.Header
	body   []byte
}

func (e *endpoint) connect(ctx context.Context) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", e.address)
	if err != nil {
		return nil, networkFailure(ctx, err)
	}
	login := e.login
	if e.tls != nil {
		secure := tls.Client(conn, e.tls)
		if err := secure.HandshakeContext(ctx); err != nil {
			conn.Close()
			return nil, networkFailure(ctx, err)
		}
		conn, login.Binding = secure, channelBinding(secure.ConnectionState().PeerCertificates[0])
	}
	l := &link{endpoint: e, conn: conn, limit: io.LimitedReader{R: conn}, readable: make(chan error, 1)}
	l.reader = bufio.NewReader(&l.limit)
	l.watch()
	if e.basic == "" {
		if err := l.logIn(ctx, login); err != nil {
			conn.Close()
			return nil, err
		}
	}
	return l, nil
}

// channelBinding is tls-server-end-point of RFC 5929.
func channelBinding(certificate *x509.Certificate) []byte {
	hash := sha256.New()
	switch certificate.SignatureAlgorithm {
	case x509.SHA384WithRSA, x509.SHA384WithRSAPSS, x509.ECDSAWithSHA384:
		hash = sha512.New384()
	case x509.SHA512WithRSA, x509.SHA512WithRSAPSS, x509.ECDSAWithSHA512:
		hash = sha512.New()
	}
	hash.Write(certificate.Raw)
	return hash.Sum([]byte("tls-server-end-point:"))
}

func (l *link) logIn(ctx context.Context, login ntlm.Login) error {
	l.authorization = "Negotiate " + base64.StdEncoding.EncodeToString(ntlm.Negotiate())
	r, err := l.exchange(ctx, soapType, nil)
	if err != nil {
		return err
	}
	var challenge []byte
	for _, offer := range r.header.Values("WWW-Authenticate") {
		if token, ok := strings.CutPrefix(offer, "Negotiate "); ok {
			challenge, _ = base64.StdEncoding.DecodeString(token)
		}
	}
	if r.status != http.StatusUnauthorized || len(challenge) == 0 {
		return l.refusal(r)
	}
	answer, session, err := login.Authenticate(challenge)
	if err != nil {
		return step.Fail(step.Authentication, "%w", err)
	}
	l.authorization = "Negotiate " + base64.StdEncoding.EncodeToString(answer)
	if l.tls != nil {
		return nil
	}
	// Nothing can be sealed before the login is complete, so its last message has no body.
	if r, err = l.exchange(ctx, soapType, nil); err == nil && r.status != http.StatusOK {
		err = l.refusal(r)
	}
	l.session = session
	return err
}

// post sends an envelope, and returns the answer in clear.
func (l *link) post(ctx context.Context, envelope []byte) (response, error) {
	if l.session == nil {
		return l.exchange(ctx, soapType, envelope)
	}
	r, err := l.exchange(ctx, sealedType, wrapSealed(l.session.Seal(envelope)))
	if err != nil {
		return r, err
	}
	if !strings.HasPrefix(r.header.Get("Content-Type"), "multipart/encrypted") {
		// Anyone could have written this body, and the two ends' keys may be out of step.
		r.body, l.spent = nil, true
		return r, nil
	}
	if r.body, err = unwrapSealed(r.body); err == nil {
		r.body, err = l.session.Unseal(r.body)
	}
	if err != nil {
		return r, step.Fail(step.Connectivity, "%w", err)
	}
	return r, nil
}

func (l *link) exchange(ctx context.Context, contentType string, body []byte) (response, error) {
	request := &http.Request{Method: http.MethodPost, URL: l.url(), Header: http.Header{"Content-Type": {contentType}, "User-Agent": {"Berth"}}}
	if len(body) > 0 {
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	if l.basic != "" {
		l.authorization = "Basic " + l.basic
	}
	if l.authorization != "" {
		request.Header.Set("Authorization", l.authorization)
		l.authorization = ""
	}
	stop := context.AfterFunc(ctx, func() { l.conn.Close() })
	r, err := l.roundTrip(request)
	if !stop() {
		l.spent = true
	}
	if err != nil {
		return r, networkFailure(ctx, err)
	}
	l.lastUsed = time.Now()
	l.watch()
	return r, nil
}

func (l *link) roundTrip(request *http.Request) (response, error) {
	if err := request.Write(l.conn); err != nil {
		return response{}, err
	}
	if err := <-l.readable; err != nil {
		return response{}, err
	}
	r, err := http.ReadResponse(l.reader, request)
	if err != nil {
		return response{}, err
	}
	defer r.Body.Close()
	body, err := io.ReadAll(r.Body)
	l.spent = r.Close
	return response{r.StatusCode, r.Header, body}, err
}

// watch waits for the next answer, so that a link which the host has closed is known before it is used.
func (l *link) watch() {
	l.limit.N = maxResponse
	go func() {
		_, err := l.reader.Peek(1)
		l.readable <- err
	}()
}
