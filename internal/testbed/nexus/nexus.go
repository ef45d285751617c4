// Package nexus is a stand-in for Sonatype Nexus Repository, which serves on loopback the search of
// version 3, the Maven resolver of version 2, and the files of both.
package nexus

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

const pageSize = 2

// Server is a running server. Its one user may read all repositories but those whose names start with "secret".
type Server struct {
	// URL and SecondURL are as for the nexusServerUrl of a connector to version 3, and to version 2.
	URL, SecondURL, User, Password string

	mu         sync.Mutex
	components []Component
	requests   int
}

// Component is one version, with its files by their paths.
type Component struct {
	Repository, Group, Name, Version string
	Files                            map[string]string
}

// Start runs a server until the test ends.
func Start(t testing.TB) *Server {
	s, mux := &Server{User: "reader", Password: "nexus pass-9046"}, http.NewServeMux()
	handle := func(pattern, repositoryTerm string, serve func(http.ResponseWriter, *http.Request, []Component)) {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
			if components, allowed := s.admit(w, r, r.PathValue("repository")+r.FormValue(repositoryTerm)); allowed {
				serve(w, r, components)
			}
		})
	}
	handle("/service/rest/v1/search", "repository", search)
	handle("/repository/{repository}/{path...}", "", send)
	handle("/nexus/service/local/artifact/maven/resolve", "r", resolve)
	handle("/nexus/content/repositories/{repository}/{path...}", "", send)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL, s.SecondURL = server.URL, server.URL+"/nexus"
	return s
}

// Put adds a component.
func (s *Server) Put(c Component) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.components = append(s.components, c)
}

// PutMaven adds a version with files such as ".jar" and "-sources.jar", each of which holds its own name.
// That of a snapshot's build is as in 1.0-20240131.120000-3.
func (s *Server) PutMaven(repository, group, name, version string, endings ...string) {
	c := Component{repository, group, name, version, map[string]string{}}
	for _, ending := range append(endings, ".pom") {
		file := name + "-" + version + ending
		at := path.Join(strings.ReplaceAll(group, ".", "/"), name, c.baseVersion(), file)
		c.Files[at], c.Files[at+".sha1"] = file, fmt.Sprintf("%x", sha1.Sum([]byte(file)))
	}
	s.Put(c)
}

func (c Component) baseVersion() string {
	if parts := strings.Split(c.Version, "-"); len(parts) == 3 && len(parts[1]) == len("20240131.120000") {
		return parts[0] + "-SNAPSHOT"
	}
	return c.Version
}

// Requests is how many the server has had.
func (s *Server) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

func (s *Server) admit(w http.ResponseWriter, r *http.Request, repository string) ([]Component, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	switch user, password, _ := r.BasicAuth(); {
	case user != s.User || password != s.Password:
		w.Header().Set("WWW-Authenticate", `BASIC realm="Sonatype Nexus Repository Manager"`)
		w.WriteHeader(http.StatusUnauthorized)
	case strings.HasPrefix(repository, "secret"):
		w.WriteHeader(http.StatusForbidden)
	default:
		return slices.DeleteFunc(slices.Clone(s.components), func(c Component) bool { return c.Repository != repository }), true
	}
	return nil, false
}

// search gives more than was asked for, as one that matches words does, and URLs that lead nowhere, as
// a server behind a proxy may.
func search(w http.ResponseWriter, r *http.Request, components []Component) {
	components = slices.DeleteFunc(components, func(c Component) bool {
		for term, value := range map[string]string{"group": c.Group, "name": c.Name, "version": c.Version, "maven.baseVersion": c.baseVersion()} {
			if wanted := strings.ToLower(r.FormValue(term)); r.Form.Has(term) && (wanted == "" && value != "" || !strings.HasPrefix(strings.ToLower(value), wanted)) {
				return true
			}
		}
		return false
	})
	var start int
	if token := r.FormValue("continuationToken"); token != "" {
		var err error
		if start, err = strconv.Atoi(strings.TrimPrefix(token, "page+")); err != nil || start > len(components) {
			http.Error(w, "Continuation token is not valid", http.StatusNotAcceptable)
			return
		}
	}
	end, items := min(start+pageSize, len(components)), []any{}
	for _, c := range components[start:end] {
		var assets []any
		for at, text := range c.Files {
			content := []byte(text)
			assets = append(assets, map[string]any{
				"path": at, "downloadUrl": "http://127.0.0.1:1/repository/" + c.Repository + "/" + at, "fileSize": len(content),
				"checksum": map[string]string{
					"sha1": fmt.Sprintf("%x", sha1.Sum(content)), "sha256": fmt.Sprintf("%x", sha256.Sum256(content)), "md5": fmt.Sprintf("%x", md5.Sum(content)),
				},
			})
		}
		item := map[string]any{"repository": c.Repository, "group": nil, "name": c.Name, "version": nil, "assets": assets}
		for key, value := range map[string]string{"group": c.Group, "version": c.Version} {
			if value != "" {
				item[key] = value
			}
		}
		items = append(items, item)
	}
	page := map[string]any{"items": items, "continuationToken": nil}
	if end < len(components) {
		page["continuationToken"] = "page+" + strconv.Itoa(end)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(page)
}

func resolve(w http.ResponseWriter, r *http.Request, components []Component) {
	for _, c := range slices.Backward(components) {
		if c.Group != r.FormValue("g") || c.Name != r.FormValue("a") || c.baseVersion() != r.FormValue("v") {
			continue
		}
		name := strings.TrimSuffix(c.Name+"-"+c.Version+"-"+r.FormValue("c"), "-") + "." + r.FormValue("e")
		for at, content := range c.Files {
			if path.Base(at) == name {
				_ = xml.NewEncoder(w).Encode(struct {
					XMLName xml.Name `xml:"artifact-resolution"`
					SHA1    string   `xml:"data>sha1"`
					Path    string   `xml:"data>repositoryPath"`
				}{SHA1: fmt.Sprintf("%x", sha1.Sum([]byte(content))), Path: "/" + at})
				return
			}
		}
	}
	http.Error(w, "<html><title>404 - Not Found</title></html>", http.StatusNotFound)
}

func send(w http.ResponseWriter, r *http.Request, components []Component) {
	var metadata struct {
		XMLName  xml.Name `xml:"metadata"`
		Versions []string `xml:"versioning>versions>version"`
	}
	for _, c := range components {
		for at, content := range c.Files {
			if strings.TrimPrefix(at, "/") == r.PathValue("path") {
				_, _ = fmt.Fprint(w, content)
				return
			}
		}
		if r.PathValue("path") == path.Join(strings.ReplaceAll(c.Group, ".", "/"), c.Name, "maven-metadata.xml") {
			metadata.Versions = append(metadata.Versions, c.baseVersion())
		}
	}
	if metadata.Versions == nil {
		http.Error(w, "<html><title>404 - Nexus Repository Manager</title></html>", http.StatusNotFound)
		return
	}
	_ = xml.NewEncoder(w).Encode(metadata)
}
