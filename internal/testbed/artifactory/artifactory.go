// Package artifactory is a stand-in for JFrog Artifactory, which serves File Info, Folder Info and files on loopback.
package artifactory

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Server is a running server. Its one user may read all repositories but those whose keys start with
// "secret". Those that start with "public" need no user, and those that start with "remote" are proxies
// with nothing in their caches, of which the API knows no file.
type Server struct {
	// URL is as for a connector's artifactoryServerUrl.
	URL, User, Password string

	mu                  sync.Mutex
	files               map[string]*file // by repository and path
	requests, downloads int
}

type file struct {
	content   []byte
	checksums map[string]string
}

// Start runs a server until the test ends.
func Start(t testing.TB) *Server {
	s := &Server{User: "deployer", Password: "frog pass-7314", files: map[string]*file{}}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL + "/artifactory"
	return s
}

// Put stores a file, in the place of any at that path.
func (s *Server) Put(repository, path string, content []byte) {
	checksums := map[string]string{
		"sha1": fmt.Sprintf("%x", sha1.Sum(content)), "md5": fmt.Sprintf("%x", md5.Sum(content)), "sha256": fmt.Sprintf("%x", sha256.Sum256(content)),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[repository+"/"+strings.TrimPrefix(path, "/")] = &file{content, checksums}
}

// Corrupt has a file, which is not empty, served with as many bytes as before but not those of its checksums.
func (s *Server) Corrupt(repository, path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	location := repository + "/" + strings.TrimPrefix(path, "/")
	content := slices.Clone(s.files[location].content)
	content[len(content)/2]++
	s.files[location] = &file{content, s.files[location].checksums}
}

// Downloads is how many times the content of a file has been served.
func (s *Server) Downloads() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.downloads
}

// Requests is how many the server has had, of any kind.
func (s *Server) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	// What follows a bare semicolon is a property, and no part of the path.
	path := r.URL.Path
	if strings.Contains(r.RequestURI, ";") {
		path, _, _ = strings.Cut(path, ";")
	}
	path, inContext := strings.CutPrefix(path, "/artifactory/")
	location, isAPI := strings.CutPrefix(strings.TrimSuffix(path, "/"), "api/storage/")
	user, password, loggedIn := r.BasicAuth()

	s.mu.Lock()
	s.requests++
	found, children := s.files[location], s.children(location)
	s.mu.Unlock()
	switch {
	case !inContext:
		http.NotFound(w, r)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		refuse(w, http.StatusMethodNotAllowed, "Method Not Allowed")
	case loggedIn && (user != s.User || password != s.Password):
		refuse(w, http.StatusUnauthorized, "Bad credentials")
	case !loggedIn && !strings.HasPrefix(location, "public"):
		refuse(w, http.StatusUnauthorized, "Authentication is required")
	case strings.HasPrefix(location, "secret"):
		refuse(w, http.StatusForbidden, "Forbidden")
	case isAPI && (found == nil && children == nil || strings.HasPrefix(location, "remote")):
		refuse(w, http.StatusNotFound, "Unable to find item")
	case isAPI:
		describe(w, location, found, children)
	case found == nil:
		refuse(w, http.StatusNotFound, "File not found.")
	default:
		s.send(w, r, found)
	}
}

func (s *Server) children(folder string) (children []map[string]any) {
	isFolder := map[string]bool{}
	for location := range s.files {
		if rest, within := strings.CutPrefix(location, folder+"/"); within {
			name, _, deeper := strings.Cut(rest, "/")
			isFolder[name] = deeper
		}
	}
	for _, name := range slices.Sorted(maps.Keys(isFolder)) {
		children = append(children, map[string]any{"uri": "/" + name, "folder": isFolder[name]})
	}
	return children
}

// describe answers as a server behind a proxy that it does not know of: its own URLs lead nowhere.
func describe(w http.ResponseWriter, location string, found *file, children []map[string]any) {
	const base = "http://127.0.0.1:1/artifactory/"
	repository, path, _ := strings.Cut(location, "/")
	info := map[string]any{"repo": repository, "path": "/" + path, "uri": base + "api/storage/" + location}
	if found == nil {
		info["children"] = children
	} else {
		info["size"], info["checksums"], info["downloadUri"] = strconv.Itoa(len(found.content)), found.checksums, base+location
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(info)
}

func (s *Server) send(w http.ResponseWriter, r *http.Request, found *file) {
	for algorithm, sum := range found.checksums {
		w.Header().Set("X-Checksum-"+algorithm, sum)
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.Itoa(len(found.content)))
	if r.Method == http.MethodGet {
		s.mu.Lock()
		s.downloads++
		s.mu.Unlock()
		_, _ = w.Write(found.content)
	}
}

func refuse(w http.ResponseWriter, status int, message string) {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Basic realm="Artifactory Realm"`)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"errors": []map[string]any{{"status": status, "message": message}}})
}
