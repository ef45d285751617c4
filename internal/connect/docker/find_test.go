package docker

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/testbed/registry"
)

var user = web.Basic{Username: registry.User, Password: registry.Password}

func hideNothing(context.Context, ...string) error { return nil }

func wantFailure(t *testing.T, err error, class step.Class, message string) {
	t.Helper()
	if failure := step.FailureOf(err); failure == nil || failure.Class != class || !strings.Contains(failure.Message, message) {
		t.Errorf("got %+v, want %s: %s", failure, class, message)
	}
}

func TestFind(t *testing.T) {
	for name, options := range map[string]registry.Options{"token": {Page: 100}, "basic": {Basic: true, Page: 300}, "terse": {Terse: true}} {
		t.Run(name, func(t *testing.T) {
			r := registry.Start(t, options)
			for i := range 1100 {
				r.Push("acme/shop", fmt.Sprint("1.", i))
			}
			older, _ := r.Push("acme/shop", "2.9")
			index, platform := r.Push("acme/shop", "2.10")
			candidate, _ := r.Push("acme/shop", "3.0-rc1")
			var hidden []string
			find := func(a Artifact) (Image, error) {
				a.ImagePath = "acme/shop"
				return Find(t.Context(), Query{a, r.URL + "/v2/"}, user, func(_ context.Context, values ...string) error {
					hidden = append(hidden, values...)
					return nil
				})
			}
			for a, want := range map[Artifact]Image{
				{TagRegex: `^\d+\.\d+$`}:          {"2.10", index},
				{TagRegex: `rc`}:                  {"3.0-rc1", candidate},
				{TagRegex: `^(?!.*-rc)`}:          {"2.10", index},
				{TagRegex: `^2\.`, Digest: index}: {"2.10", index},
				{Tag: "2.9"}:                      {"2.9", older},
				{Tag: "2.10", Digest: index}:      {"2.10", index},
				{Tag: "2.10", Digest: platform}:   {"2.10", platform},
				{Digest: older}:                   {"", older},
			} {
				if got, err := find(a); got != want || err != nil {
					t.Errorf("%+v: got %+v, %v", a, got, err)
				}
			}
			for a, want := range map[Artifact]string{
				{Tag: "2.10", Digest: older}:                  "2.10 has the digest " + index + ", but the artifact asks for " + older,
				{Tag: "4", Digest: older}:                     "4 is not in the registry",
				{Digest: "sha256:" + strings.Repeat("0", 64)}: "000 is not in the registry",
				{TagRegex: "^v"}:                              "none of its 1103 tags matches the tagRegex ^v; the highest are 3.0-rc1, 2.10, 2.9, 1.1099, 1.1098",
				{Tag: "../../other", Digest: older}:           "is not a valid tag",
			} {
				_, err := find(a)
				wantFailure(t, err, step.Unknown, want)
			}
			if !slices.Contains(hidden, "Y2k6cHVsbCBwYXNzLTU1MjE=") {
				t.Error("the encoded login was not hidden")
			}
		})
	}
}

func TestLogins(t *testing.T) {
	tokens, basic := registry.Start(t, registry.Options{}), registry.Start(t, registry.Options{Basic: true})
	find := func(r *registry.Registry, path string, login web.Basic) error {
		r.Push(path, "1")
		_, err := Find(t.Context(), Query{Artifact{ImagePath: path, TagRegex: "."}, r.URL}, login, hideNothing)
		return err
	}
	if err := find(tokens, "public/shop", web.Basic{}); err != nil {
		t.Error(err)
	}
	for _, r := range []*registry.Registry{tokens, basic} {
		wantFailure(t, find(r, "acme/shop", web.Basic{}), step.Authentication, "give the artifact a connector with a login")
		wantFailure(t, find(r, "acme/shop", web.Basic{Username: "ci", Password: "mistyped"}), step.Authentication, "check the connector's user and password")
	}
	wantFailure(t, find(tokens, "secret/shop", user), step.Authorization, "let the connector's user pull it")
}

func TestRegistriesAtFault(t *testing.T) {
	elsewhere := registry.Start(t, registry.Options{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.Split(r.URL.Path, "/")[2] {
		case "busy":
			w.WriteHeader(http.StatusTooManyRequests)
		case "page":
			fmt.Fprint(w, "<html>")
			return
		case "circle":
			w.Header().Set("Link", `<?last=1>; rel="next"`)
		case "away":
			w.Header().Set("Link", "<"+elsewhere.URL+`/v2/away/tags/list>; rel="next"`)
		}
		fmt.Fprint(w, `{"tags": ["1"]}`)
	}))
	find := func(path string) error {
		_, err := Find(t.Context(), Query{Artifact{ImagePath: path, TagRegex: "."}, server.URL}, user, hideNothing)
		return err
	}
	wantFailure(t, find("busy"), step.Connectivity, "429")
	wantFailure(t, find("page"), step.Unknown, "did not answer with a list of tags")
	wantFailure(t, find("tags-only"), step.Unknown, "did not answer with an image's manifest")
	wantFailure(t, find("circle"), step.Unknown, "does not end")
	wantFailure(t, find("away"), step.Unknown, "on another host")
	server.Close()
	wantFailure(t, find("gone"), step.Connectivity, "no answer from")

	secure := &client{root: &url.URL{Scheme: "https", Host: "registry.test"}, login: user, hide: hideNothing}
	_, err := secure.meet(t.Context(), []string{`Bearer realm="` + elsewhere.URL + `/token"`})
	wantFailure(t, err, step.Authentication, "the login was not sent")
	if elsewhere.Requests() > 0 {
		t.Error("a request went to the other server")
	}
}

func TestAddresses(t *testing.T) {
	for _, tc := range []struct{ registry, path, name, api string }{
		{"https://index.docker.io/v2/", "nginx", "index.docker.io/nginx", "https://" + hubAPI + "/v2/library/nginx"},
		{"", "acme/shop", "acme/shop", "https://" + hubAPI + "/v2/acme/shop"},
		{"", "registry.test:5000/shop", "registry.test:5000/shop", "https://registry.test:5000/v2/shop"},
		{"registry.test", "shop", "registry.test/shop", "https://registry.test/v2/shop"},
		{"https://registry.test/v1/", "registry.test/acme/shop", "registry.test/acme/shop", "https://registry.test/v2/acme/shop"},
		{"http://registry.test/api/docker/main", "acme.eu/shop", "registry.test/acme.eu/shop", "http://registry.test/api/docker/main/v2/acme.eu/shop"},
	} {
		q := Query{Artifact{ImagePath: tc.path}, tc.registry}
		if root, repository, err := q.locate(); err != nil || q.Name() != tc.name || root.String()+repository != tc.api {
			t.Errorf("%s and %s: got %s at %s%s, %v", tc.registry, tc.path, q.Name(), root, repository, err)
		}
	}
}
