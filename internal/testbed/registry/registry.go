// Package registry is a stand-in for a registry of images, which serves tags and manifests on loopback.
package registry

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// The one user. It may pull all but the repositories under "secret/". Those under "public/" need no user.
const (
	User     = "ci"
	Password = "pull pass-5521"
)

const indexType = "application/vnd.oci.image.index.v1+json"

// Options are the ways in which registries differ.
type Options struct {
	// Basic takes the login itself, where the default is a token, good for three requests.
	Basic bool
	// Page is the most tags in one answer, if it is not zero.
	Page int
	// Terse leaves out the optional headers: the link to the next page, and the digest.
	Terse bool
}

// Registry is a running registry.
type Registry struct {
	Options
	URL string

	mu           sync.Mutex
	repositories map[string]map[string]string // manifests, by tag and by digest
	tokens       map[string]*grant
	requests     int
}

type grant struct {
	scope string
	uses  int
}

// Start returns an empty registry that lasts as long as the test.
func Start(t testing.TB, options Options) *Registry {
	r := &Registry{Options: options, repositories: map[string]map[string]string{}, tokens: map[string]*grant{}}
	server := httptest.NewUnstartedServer(r)
	r.URL = "http://" + server.Listener.Addr().String()
	server.Start()
	t.Cleanup(server.Close)
	return r
}

// Push gives a tag a new index. It returns the digests of that and of its one platform's image.
func (r *Registry) Push(repository, tag string) (index, platform string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	image := fmt.Sprintf(`{"schemaVersion": 2, "annotations": {"build": %q}}`, rand.Text())
	list := fmt.Sprintf(`{"schemaVersion": 2, "mediaType": %q, "manifests": [{"digest": %q}]}`, indexType, digestOf(image))
	if r.repositories[repository] == nil {
		r.repositories[repository] = map[string]string{}
	}
	maps.Copy(r.repositories[repository], map[string]string{tag: list, digestOf(list): list, digestOf(image): image})
	return digestOf(list), digestOf(image)
}

func digestOf(manifest string) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(manifest)))
}

// Requests is how many there have been.
func (r *Registry) Requests() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests++
	if request.URL.Path == "/token" {
		r.issue(w, request)
		return
	}
	path := strings.TrimPrefix(request.URL.Path, "/v2/")
	repository, reference, isManifest := strings.Cut(strings.TrimSuffix(path, "/tags/list"), "/manifests/")
	switch manifests := r.repositories[repository]; {
	case !r.admits(w, request, repository):
	case manifests == nil:
		refuse(w, http.StatusNotFound, "repository name not known to registry")
	case !isManifest:
		r.list(w, request, repository)
	case manifests[reference] == "" || !strings.Contains(request.Header.Get("Accept"), indexType):
		refuse(w, http.StatusNotFound, "manifest unknown")
	default:
		if !r.Terse {
			w.Header().Set("Docker-Content-Digest", digestOf(manifests[reference]))
		}
		fmt.Fprint(w, manifests[reference])
	}
}

func refuse(w http.ResponseWriter, status int, message string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"errors": [{"message": %q}]}`, message)
}

func isUser(request *http.Request) bool {
	user, password, _ := request.BasicAuth()
	return user == User && password == Password
}

func (r *Registry) issue(w http.ResponseWriter, request *http.Request) {
	if request.Header.Get("Authorization") != "" && !isUser(request) || request.FormValue("service") != "stand-in" {
		refuse(w, http.StatusUnauthorized, "incorrect username or password")
		return
	}
	scope, token := request.FormValue("scope"), rand.Text()
	if strings.HasPrefix(scope, "repository:secret/") || !isUser(request) && !strings.HasPrefix(scope, "repository:public/") {
		scope = ""
	}
	r.tokens["Bearer "+token] = &grant{scope, 3}
	fmt.Fprintf(w, `{"token": %q}`, token)
}

func (r *Registry) admits(w http.ResponseWriter, request *http.Request, repository string) bool {
	scope := "repository:" + repository + ":pull"
	challenge := fmt.Sprintf(`Bearer realm="%s/token",service="stand-in",scope=%q`, r.URL, scope)
	switch token := r.tokens[request.Header.Get("Authorization")]; {
	case r.Basic && isUser(request):
		return true
	case r.Basic:
		challenge = `Basic realm="stand-in"`
	case token == nil || token.uses == 0:
	case token.scope == scope:
		token.uses--
		return true
	default:
		challenge += `,error="insufficient_scope"`
	}
	w.Header().Set("WWW-Authenticate", challenge)
	refuse(w, http.StatusUnauthorized, "authentication required")
	return false
}

func (r *Registry) list(w http.ResponseWriter, request *http.Request, repository string) {
	tags := slices.DeleteFunc(slices.Sorted(maps.Keys(r.repositories[repository])), func(tag string) bool {
		return strings.Contains(tag, ":") || tag <= request.FormValue("last")
	})
	size, _ := strconv.Atoi(request.FormValue("n"))
	if r.Page > 0 {
		size = r.Page
	}
	if size > 0 && len(tags) > size {
		if tags = tags[:size]; !r.Terse {
			w.Header().Set("Link", fmt.Sprintf(`<%s?last=%s&n=%d>; rel="next"`, request.URL.Path, url.QueryEscape(tags[size-1]), size))
		}
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"name": repository, "tags": tags})
}
