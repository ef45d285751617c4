// Package chartserver serves Helm charts on loopback, as a chart repository and as an OCI registry.
package chartserver

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing/fstest"
)

// Server has each chart in its repository at /open, for anybody; in that at /private; and in the
// registry, under charts/. The last two demand the login.
type Server struct {
	// URL is that of plain HTTP, and TLSHost the host and port of HTTPS, whose certificate is CA.
	URL, TLSHost, CA string

	user, password string
	plain, secure  *httptest.Server

	mu    sync.Mutex
	files map[string]file
	index map[string][]map[string]any
	tags  map[string][]string
}

type file struct {
	mediaType string
	content   []byte
}

func (f file) digest() string { return fmt.Sprintf("sha256:%x", sha256.Sum256(f.content)) }

func (f file) descriptor() map[string]any {
	return map[string]any{"mediaType": f.mediaType, "digest": f.digest(), "size": len(f.content)}
}

func jsonFile(mediaType string, value any) file {
	content, _ := json.Marshal(value) // Only maps, lists, text and numbers come here.
	return file{mediaType, content}
}

// New starts a server with no charts.
func New(user, password string) *Server {
	s := &Server{user: user, password: password, files: map[string]file{}, index: map[string][]map[string]any{}, tags: map[string][]string{}}
	s.plain, s.secure = httptest.NewServer(s), httptest.NewTLSServer(s)
	s.URL, s.TLSHost = s.plain.URL, s.secure.Listener.Addr().String()
	s.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.secure.Certificate().Raw}))
	return s
}

// Close stops the server.
func (s *Server) Close() {
	s.plain.Close()
	s.secure.Close()
}

// Publish packs a chart's files under a name and a version, which make its Chart.yaml.
func (s *Server) Publish(name, version string, files fs.FS) error {
	metadata := map[string]any{"apiVersion": "v2", "name": name, "version": version}
	config := jsonFile("application/vnd.cncf.helm.config.v1+json", metadata)
	packed, err := pack(name, config.content, files)
	if err != nil {
		return err
	}
	archive := file{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", packed}
	const manifestType = "application/vnd.oci.image.manifest.v1+json"
	manifest := jsonFile(manifestType, map[string]any{"schemaVersion": 2, "mediaType": manifestType, "config": config.descriptor(), "layers": []any{archive.descriptor()}})
	archiveName, registry := name+"-"+version+".tgz", "/v2/charts/"+name
	metadata["urls"] = []string{archiveName}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.index[name], s.tags[name] = append(s.index[name], metadata), append(s.tags[name], version)
	for _, repository := range []string{"/open/", "/private/"} {
		s.files[repository+archiveName] = archive
		s.files[repository+"index.yaml"] = jsonFile("application/json", map[string]any{"apiVersion": "v1", "entries": s.index})
	}
	s.files[registry+"/tags/list"] = jsonFile("application/json", map[string]any{"name": "charts/" + name, "tags": s.tags[name]})
	s.files[registry+"/manifests/"+version], s.files[registry+"/manifests/"+manifest.digest()] = manifest, manifest
	s.files[registry+"/blobs/"+config.digest()], s.files[registry+"/blobs/"+archive.digest()] = config, archive
	return nil
}

func pack(name string, definition []byte, files fs.FS) ([]byte, error) {
	all := fstest.MapFS{}
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all[name+"/"+path] = &fstest.MapFile{Mode: 0o644}
			all[name+"/"+path].Data, err = fs.ReadFile(files, path)
		}
		return err
	})
	all[name+"/Chart.yaml"] = &fstest.MapFile{Mode: 0o644, Data: definition}
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	err = errors.Join(err, archive.AddFS(all), archive.Close(), zipped.Close())
	return packed.Bytes(), err
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if user, password, _ := r.BasicAuth(); !strings.HasPrefix(r.URL.Path, "/open/") && (user != s.user || password != s.password) {
		w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	s.mu.Lock()
	f, found := s.files[r.URL.Path]
	s.mu.Unlock()
	if !found {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", f.mediaType)
	w.Header().Set("Content-Length", fmt.Sprint(len(f.content)))
	w.Header().Set("Docker-Content-Digest", f.digest())
	_, _ = w.Write(f.content) // The client's loss shows in its own result.
}
