package infra

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/step"
)

const issuerTimeout = 15 * time.Second

// session gets ID tokens by the password grant. It logs in again as a token nears its end, since
// a rollout may well outlast one.
type session struct {
	secrets  step.Secrets
	client   *http.Client
	endpoint string
	form     url.Values
	// basic is the client's own login, unless the form has it.
	basic string

	mu                sync.Mutex
	token             string
	renewAt, expireAt time.Time
}

// useOpenID logs in, and has config present the token.
func (l login) useOpenID(ctx context.Context, r *reader, config *rest.Config) error {
	issuer, err := secureURL("oidcIssuerUrl", l.IssuerURL)
	if err != nil {
		return err
	}
	scopes := strings.Fields(strings.ReplaceAll(l.Scopes, ",", " "))
	if !slices.Contains(scopes, "openid") {
		scopes = append([]string{"openid"}, scopes...)
	}
	s := &session{secrets: r.secrets, client: issuerClient(config.CAData), form: url.Values{
		"grant_type": {"password"}, "scope": {strings.Join(scopes, " ")},
		"username": {r.name(ctx, l.OIDCUsername, l.OIDCUsernameRef)}, "password": {r.get(ctx, l.OIDCPasswordRef)},
	}}
	id, secret := r.get(ctx, l.ClientIDRef), r.get(ctx, l.ClientSecretRef)
	if r.err != nil {
		return r.err
	}
	methods, err := s.discover(ctx, issuer)
	switch {
	case err != nil:
		return err
	case secret == "":
		s.form.Set("client_id", id)
	case slices.Contains(methods, "client_secret_post") && !slices.Contains(methods, "client_secret_basic"):
		s.form.Set("client_id", id)
		s.form.Set("client_secret", secret)
	default:
		s.basic = base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(id) + ":" + url.QueryEscape(secret)))
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return renewing{s, next} })
	config.BearerToken, err = s.current(ctx)
	return err
}

// issuerClient trusts the connector's authority as well as the machine's.
func issuerClient(authority []byte) *http.Client {
	client := web.NewClient()
	client.Timeout = issuerTimeout
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM(authority)
	client.Transport.(*http.Transport).TLSClientConfig.RootCAs = roots
	return client
}

// discover finds the token endpoint, and the ways in which a client may log in there. Harness's
// issuer URL need only be the one that ends in /token, so that is the fallback.
func (s *session) discover(ctx context.Context, issuer string) (methods []string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, issuer+"/.well-known/openid-configuration", nil)
	if err != nil {
		return nil, err
	}
	response, err := s.send(request)
	if err != nil {
		return nil, err
	}
	var document struct {
		Endpoint string   `json:"token_endpoint"`
		Methods  []string `json:"token_endpoint_auth_methods_supported"`
	}
	if response.Status != http.StatusOK || json.Unmarshal(response.Body, &document) != nil || document.Endpoint == "" {
		document.Endpoint = issuer + "/token"
	}
	if s.endpoint = document.Endpoint; !strings.HasPrefix(s.endpoint, "https://") {
		return nil, step.Fail(step.Authentication, "the issuer's token endpoint is not on https://, so the password was not sent; correct the issuer's settings")
	}
	return document.Methods, nil
}

// send gives whatever may pass by itself the class Connectivity.
func (s *session) send(request *http.Request) (web.Response, error) {
	request.Header.Set("Accept", "application/json")
	response, err := web.Send(s.client, request)
	switch {
	case err != nil:
		return response, step.Fail(step.Connectivity, "the OpenID issuer: %v", err)
	case response.Status >= http.StatusInternalServerError, response.Status == http.StatusTooManyRequests:
		return response, step.Fail(step.Connectivity, "the OpenID issuer at %s answered %s", request.URL.Host, response.StatusLine())
	}
	return response, nil
}

// current returns a token that is still valid.
func (s *session) current(ctx context.Context) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	asked := time.Now()
	if s.token != "" && asked.Before(s.renewAt) {
		return s.token, nil
	}
	token, err := s.logIn(ctx)
	switch {
	case err == nil:
		life := lifetime(token)
		s.token, s.renewAt, s.expireAt = token, asked.Add(life*3/4), asked.Add(life)
	case time.Now().Before(s.expireAt):
		s.renewAt = s.expireAt
	default:
		return "", err
	}
	return s.token, nil
}

func (s *session) logIn(ctx context.Context) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.endpoint, strings.NewReader(s.form.Encode()))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if s.basic != "" {
		request.Header.Set("Authorization", "Basic "+s.basic)
	}
	response, err := s.send(request)
	if err != nil {
		return "", err
	}
	var answer struct {
		Token       string `json:"id_token"`
		Error       string `json:"error"`
		Description string `json:"error_description"`
	}
	// An answer that is not JSON is told by its status.
	_ = json.Unmarshal(response.Body, &answer)
	if err := s.secrets.Hide(ctx, s.basic, answer.Token); err != nil {
		return "", err
	}
	switch host := request.URL.Host; {
	case answer.Error != "":
		reason := strings.TrimSuffix(answer.Error+": "+answer.Description, ": ")
		return "", step.Fail(step.Authentication, "the OpenID issuer at %s refuses the login: %s; check the user, the password and the client, which must allow the password grant", host, reason)
	case response.Status != http.StatusOK:
		return "", step.Fail(step.Authentication, "the OpenID issuer at %s answered %s; check oidcIssuerUrl and the client", host, response.StatusLine())
	case answer.Token == "":
		return "", step.Fail(step.Authentication, "the OpenID issuer at %s gave no ID token; allow the client the scope openid", host)
	}
	return answer.Token, nil
}

// lifetime is how long a token lasts by its own claims, whatever this machine's clock says.
func lifetime(token string) time.Duration {
	var claims struct {
		Issued  float64 `json:"iat"`
		Expires float64 `json:"exp"`
	}
	if parts := strings.Split(token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		if json.Unmarshal(payload, &claims) == nil && claims.Issued > 0 && claims.Expires > claims.Issued {
			return time.Duration(min(claims.Expires-claims.Issued, 24*60*60)) * time.Second
		}
	}
	return time.Minute
}

// renewing puts the session's current token in the place of its first.
type renewing struct {
	session *session
	next    http.RoundTripper
}

func (r renewing) RoundTrip(request *http.Request) (*http.Response, error) {
	token, err := r.session.current(request.Context())
	if err != nil {
		// These are client-go's words for a login that fails in transit, by which it gets its class.
		return nil, fmt.Errorf("getting credentials: %w", err)
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	return r.next.RoundTrip(request)
}
