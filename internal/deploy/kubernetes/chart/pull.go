package chart

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/connect/helmrepo"
	"github.com/berth-cd/berth/internal/source"
)

// Remote is a chart in a repository or a registry.
type Remote struct {
	helmrepo.Repository
	BasePath, Name string
	// Version may be a range, or "" for the newest.
	Version string
}

func (r Remote) String() string {
	scheme := r.URL.Scheme
	if r.OCI {
		scheme = "oci"
	}
	return scheme + "://" + path.Join(r.URL.Host, r.URL.Path, r.BasePath, r.Name)
}

// Pull returns the files of a chart, the same each time in one run.
func (h *Helm) Pull(ctx context.Context, r Remote, flags Flags) (*source.Snapshot, error) {
	return pinned(ctx, h.env, r.String()+" "+r.Version, func() (string, error) {
		dir, err := h.pull(ctx, r, flags)
		if err != nil {
			return "", fmt.Errorf("fetching %s, version %s: %w", r, cmp.Or(r.Version, "newest"), err)
		}
		return dir, nil
	})
}

func (h *Helm) pull(ctx context.Context, r Remote, flags Flags) (string, error) {
	register := h.useRepository
	if r.OCI {
		register = h.useRegistry
	}
	reference, err := register(ctx, r, flags)
	if err != nil {
		return "", err
	}
	own, err := h.Args(flags.of("Pull")...)
	if err != nil {
		return "", err
	}
	into, err := os.MkdirTemp(h.dir, "pulled-")
	if err != nil {
		return "", err
	}
	args := slices.Concat(Args{"pull", "--untar", "--untardir", into, "--version=" + r.Version}, own, reference)
	if _, err := h.Output(ctx, "", args...); err != nil {
		return "", err
	}
	entries, err := os.ReadDir(into)
	for _, entry := range entries {
		dir := filepath.Join(into, entry.Name())
		if _, err := os.Stat(filepath.Join(dir, definitionFile)); err == nil {
			// Its rules were applied when the chart was packed, and Helm does not apply them to an archive again.
			return dir, os.RemoveAll(filepath.Join(dir, ignoreFile))
		}
	}
	return "", cmp.Or(err, errors.New("what Helm fetched is not a chart"))
}

// repository is an entry of Helm's list of them.
type repository struct {
	Name            string `json:"name"`
	URL             string `json:"url"`
	Username        string `json:"username,omitempty"`
	Password        string `json:"password,omitempty"`
	CAFile          string `json:"caFile,omitempty"`
	CertFile        string `json:"certFile,omitempty"`
	KeyFile         string `json:"keyFile,omitempty"`
	Insecure        bool   `json:"insecure_skip_tls_verify,omitempty"`
	PassCredentials bool   `json:"pass_credentials_all,omitempty"`
}

// listRepositories does the work of `helm repo add`, which takes the user's name only as an argument.
func (h *Helm) listRepositories(entries []repository, flags Flags) error {
	add, err := h.Args(flags.of("Add")...)
	if err != nil {
		return err
	}
	for i := range entries {
		e := &entries[i]
		e.CAFile, e.CertFile, e.KeyFile = add.Value("--ca-file"), add.Value("--cert-file"), add.Value("--key-file")
		e.Insecure, e.PassCredentials = add.Has("--insecure-skip-tls-verify"), add.Has("--pass-credentials")
	}
	return h.writeJSON(repositoriesFile, map[string]any{"repositories": entries})
}

func (h *Helm) useRepository(ctx context.Context, r Remote, flags Flags) (Args, error) {
	const name = "repository"
	if err := h.listRepositories([]repository{{Name: name, URL: r.URL.String(), Username: r.Username, Password: r.Password}}, flags); err != nil {
		return nil, err
	}
	own, err := h.Args(flags.of("Update")...)
	if err != nil {
		return nil, err
	}
	_, err = h.Output(ctx, "", slices.Concat(Args{"repo", "update"}, own)...)
	return Args{name + "/" + r.Name}, err
}

// useRegistry does the work of `helm registry login`, which would also write to the machine's keychain.
func (h *Helm) useRegistry(_ context.Context, r Remote, _ Flags) (Args, error) {
	reference := Args{r.String()}
	if r.URL.Scheme == "http" {
		reference = append(reference, "--plain-http")
	}
	if r.Password == "" {
		return reference, nil
	}
	login := map[string]string{"auth": r.BasicAuth()}
	logins := map[string]any{r.URL.Host: login}
	if strings.HasSuffix("."+r.URL.Host, ".docker.io") {
		// Clients look for the login of that one registry under another name.
		logins["https://index.docker.io/v1/"] = login
	}
	return reference, h.writeJSON(registriesFile, map[string]any{"auths": logins})
}

func (h *Helm) writeJSON(name string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(h.dir, name), content, 0o600)
}
