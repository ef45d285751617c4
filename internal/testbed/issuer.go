package testbed

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"time"
)

// The one client of the cluster's OpenID issuer, and the password of all its users.
const (
	IssuerClient   = "berth-client-4417"
	IssuerSecret   = "client+secret/9051"
	IssuerPassword = "user pass&6283"
)

// issuer is an OpenID provider with the password grant, whose tokens the API server accepts.
// Those of a user whose name starts with "brief" last four seconds.
type issuer struct {
	url string
	key *ecdsa.PrivateKey
}

func startIssuer(s *site, authority tls.Certificate) string {
	i, mux := &issuer{key: authority.PrivateKey.(*ecdsa.PrivateKey)}, http.NewServeMux()
	mux.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, object{"issuer": i.url, "token_endpoint": i.url + "/oauth/token", "jwks_uri": i.url + "/keys"})
	})
	mux.HandleFunc("GET /keys", i.keys)
	mux.HandleFunc("POST /oauth/token", i.token)
	server := httptest.NewUnstartedServer(mux)
	server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{authority}}, log.New(io.Discard, "", 0)
	i.url = "https://" + server.Listener.Addr().String()
	server.StartTLS()
	s.onClose(server.Close)
	return i.url
}

func answer(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

var urlBase64 = base64.RawURLEncoding.EncodeToString

func (i *issuer) keys(w http.ResponseWriter, _ *http.Request) {
	point, _ := i.key.PublicKey.Bytes()
	answer(w, http.StatusOK, object{"keys": []object{{"kty": "EC", "crv": "P-256", "alg": "ES256", "x": urlBase64(point[1:33]), "y": urlBase64(point[33:])}}})
}

func (i *issuer) token(w http.ResponseWriter, r *http.Request) {
	client, secret, _ := r.BasicAuth()
	switch user := r.PostFormValue("username"); {
	case client != IssuerClient || secret != url.QueryEscape(IssuerSecret):
		answer(w, http.StatusUnauthorized, object{"error": "invalid_client"})
	case r.PostFormValue("grant_type") != "password" || r.PostFormValue("password") != IssuerPassword:
		answer(w, http.StatusBadRequest, object{"error": "invalid_grant", "error_description": "wrong user or password"})
	case !slices.Contains(strings.Fields(r.PostFormValue("scope")), "openid"):
		answer(w, http.StatusOK, object{"access_token": rand.Text(), "token_type": "Bearer"})
	default:
		answer(w, http.StatusOK, object{"access_token": rand.Text(), "token_type": "Bearer", "id_token": i.sign(user)})
	}
}

func (i *issuer) sign(user string) string {
	now, life := time.Now(), time.Hour
	if strings.HasPrefix(user, "brief") {
		life = 4 * time.Second
	}
	claims, _ := json.Marshal(object{"iss": i.url, "aud": IssuerClient, "sub": user, "iat": now.Unix(), "exp": now.Add(life).Unix()})
	signed := urlBase64([]byte(`{"alg":"ES256"}`)) + "." + urlBase64(claims)
	digest := sha256.Sum256([]byte(signed))
	r, s, _ := ecdsa.Sign(rand.Reader, i.key, digest[:])
	return signed + "." + urlBase64(append(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))...))
}
