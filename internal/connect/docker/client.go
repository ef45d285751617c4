package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/step"
)

const requestTimeout = 30 * time.Second

var challengeParameter = regexp.MustCompile(`(\w+)=(?:"([^"]*)"|([^\s,]+))`)

// Hider masks what a login is turned into.
type Hider func(ctx context.Context, values ...string) error

// client reads one repository. It shows its login only when it is asked for one.
type client struct {
	root       *url.URL
	repository string
	login      web.Basic
	hide       Hider
	// authorization is the header that the last challenge called for.
	authorization string
}

// send answers a challenge once, which also replaces a token that has run out.
func (c *client) send(ctx context.Context, method, address, accept string) (web.Response, error) {
	response, err := exchange(ctx, method, address, accept, c.authorization)
	if err != nil || response.Status != http.StatusUnauthorized {
		return response, err
	}
	if c.authorization, err = c.meet(ctx, response.Header.Values("WWW-Authenticate")); err != nil || c.authorization == "" {
		return response, err
	}
	return exchange(ctx, method, address, accept, c.authorization)
}

func exchange(ctx context.Context, method, address, accept, authorization string) (web.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return web.Response{}, err
	}
	if request.Header.Set("Accept", accept); authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	client := web.NewClient()
	client.Timeout = requestTimeout
	response, err := web.Send(client, request)
	if err != nil && step.FailureOf(err).Class == step.Timeout {
		err = step.Fail(step.Connectivity, "%v", err)
	}
	return response, err
}

// meet returns the Authorization header for a registry's challenges, or "" if it has none to give.
func (c *client) meet(ctx context.Context, challenges []string) (string, error) {
	basic := c.login.Authorization()
	if err := c.hide(ctx, strings.TrimPrefix(basic, "Basic ")); err != nil {
		return "", err
	}
	for _, challenge := range challenges {
		if scheme, rest, _ := strings.Cut(challenge, " "); strings.EqualFold(scheme, "Bearer") {
			parameters := map[string]string{}
			for _, match := range challengeParameter.FindAllStringSubmatch(rest, -1) {
				parameters[strings.ToLower(match[1])] = match[2] + match[3]
			}
			token, err := c.token(ctx, parameters["realm"], parameters["service"], basic)
			return "Bearer " + token, err
		}
	}
	return basic, nil
}

// token asks the service that the registry names for the right to pull, and no more.
func (c *client) token(ctx context.Context, realm, service, basic string) (string, error) {
	address, err := web.ParseURL(realm)
	if err != nil || address.Scheme != "https" && c.root.Scheme == "https" {
		return "", step.Fail(step.Authentication, "the registry at %s names no token service on https://, so the login was not sent; correct the registry's realm", c.root.Host)
	}
	query := address.Query()
	if c.repository != "" {
		query.Set("scope", "repository:"+c.repository+":pull")
	}
	if service != "" {
		query.Set("service", service)
	}
	address.RawQuery = query.Encode()
	response, err := exchange(ctx, http.MethodGet, address.String(), "application/json", basic)
	if err != nil {
		return "", err
	}
	if response.Status != http.StatusOK {
		return "", c.refusal(response)
	}
	var answer struct {
		Token       string `json:"token"`
		AccessToken string `json:"access_token"`
	}
	if json.Unmarshal(response.Body, &answer) != nil || answer.Token+answer.AccessToken == "" {
		return "", step.Fail(step.Authentication, "the token service at %s gave no token; check dockerRegistryUrl", address.Host)
	}
	token := cmp.Or(answer.Token, answer.AccessToken)
	return token, c.hide(ctx, token)
}

// refusal is the error for an answer other than 200.
func (c *client) refusal(response web.Response) error {
	message, class := fmt.Sprintf("the registry at %s answered %s", c.root.Host, response.StatusLine()), response.Class()
	var body struct{ Errors []struct{ Message string } }
	if json.Unmarshal(response.Body, &body) == nil && len(body.Errors) > 0 {
		message += ": " + body.Errors[0].Message
	}
	// A token service grants what it can, and leaves it to the registry to say that this is too little.
	if class == step.Authentication && c.login != (web.Basic{}) && strings.Contains(response.Header.Get("WWW-Authenticate"), "insufficient_scope") {
		class = step.Authorization
	}
	switch {
	case (class == step.Authentication || class == step.Authorization) && c.login == web.Basic{}:
		message += "; check the imagePath, and give the artifact a connector with a login"
	case class == step.Authentication:
		message += "; check the connector's user and password"
	case class == step.Authorization:
		message += "; check the imagePath, and let the connector's user pull it"
	case response.Status == http.StatusNotFound:
		message += "; check the imagePath and dockerRegistryUrl"
	case class == step.Timeout, response.Status == http.StatusTooManyRequests, response.Status >= http.StatusInternalServerError:
		class = step.Connectivity
	}
	return step.Fail(class, "%s", message)
}
