package wsman

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

const (
	soapType   = "application/soap+xml;charset=UTF-8"
	sealedType = `multipart/encrypted;protocol="application/HTTP-SPNEGO-session-encrypted";boundary="Encrypted Boundary"`
	sealedHead = "--Encrypted Boundary\r\n\tContent-Type: application/HTTP-SPNEGO-session-encrypted\r\n" +
		"\tOriginalContent: type=" + soapType + ";Length=%d\r\n" +
		"--Encrypted Boundary\r\n\tContent-Type: application/octet-stream\r\n\x10\x00\x00\x00"
	sealedTail = "--Encrypted Boundary--\r\n"
)

var sealedPattern = regexp.MustCompile("^" + strings.Replace(regexp.QuoteMeta(sealedHead), "%d", `(\d+)`, 1))

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	p := r.Context().Value(peerKey{}).(*peer)
	body, err := io.ReadAll(r.Body)
	contentType := r.Header.Get("Content-Type")
	sealed := contentType == sealedType
	switch {
	case err != nil:
	case r.URL.Path != "/wsman":
		w.WriteHeader(http.StatusNotFound)
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case r.Header.Get("Content-Length") == "":
		w.WriteHeader(http.StatusLengthRequired)
	case !s.admit(w, r, p), len(body) == 0:
	case sealed:
		if body = p.unwrap(body); body == nil {
			w.Header().Set("Connection", "close")
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		status, answer := s.act(r.Context(), body)
		w.Header().Set("Content-Type", sealedType)
		w.WriteHeader(status)
		fmt.Fprintf(w, sealedHead+"%s"+sealedTail, len(answer), p.out.seal([]byte(answer)))
	case r.TLS == nil && !s.options.AllowUnencrypted:
		s.demandLogin(w)
	case !strings.EqualFold(strings.ReplaceAll(contentType, " ", ""), soapType):
		w.WriteHeader(http.StatusUnsupportedMediaType)
	default:
		status, answer := s.act(r.Context(), body)
		w.Header().Set("Content-Type", soapType)
		w.WriteHeader(status)
		fmt.Fprint(w, answer)
	}
}

// admit answers the request itself unless it comes from the user.
func (s *Server) admit(w http.ResponseWriter, r *http.Request, p *peer) bool {
	scheme, encoded, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token, _ := base64.StdEncoding.DecodeString(encoded)
	admitted := false
	switch {
	case scheme == "":
		admitted = p.in != nil
	case scheme == "Basic" && s.options.Basic:
		s.countLogin()
		admitted = s.options.Domain == "" && string(token) == s.User+":"+s.Password
	case scheme == "Negotiate" && isMessage(token, 1, 16):
		w.Header().Set("WWW-Authenticate", "Negotiate "+base64.StdEncoding.EncodeToString(p.challengeFor(token)))
		w.WriteHeader(http.StatusUnauthorized)
		return false
	case scheme == "Negotiate":
		s.countLogin()
		admitted = s.accept(p, token)
	}
	if !admitted {
		s.demandLogin(w)
	}
	return admitted
}

func (s *Server) countLogin() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.logins++
}

func (s *Server) demandLogin(w http.ResponseWriter) {
	w.Header().Add("WWW-Authenticate", "Negotiate")
	if s.options.Basic {
		w.Header().Add("WWW-Authenticate", `Basic realm="WSMAN"`)
	}
	w.Header().Set("Connection", "close")
	w.WriteHeader(http.StatusUnauthorized)
}

// unwrap returns nil unless the body is the next sealed message of the connection.
func (p *peer) unwrap(body []byte) []byte {
	head := sealedPattern.FindSubmatch(body)
	if head == nil || p.in == nil {
		return nil
	}
	sealed, closed := bytes.CutSuffix(body[len(head[0]):], []byte(sealedTail))
	if size, _ := strconv.Atoi(string(head[1])); !closed || len(sealed) != 16+size {
		return nil
	}
	return p.in.unseal(sealed)
}
