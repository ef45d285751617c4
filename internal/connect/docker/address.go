package docker

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

const hubAPI = "registry-1.docker.io"

var hubNames = []string{"docker.io", "index.docker.io", "registry.hub.docker.com", "hub.docker.com", hubAPI}

// parseRegistry reads a dockerRegistryUrl, and drops the API's version from its path.
func parseRegistry(text string) (*url.URL, error) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "https://" + text
	}
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.User != nil || address.Scheme != "https" && address.Scheme != "http" {
		return nil, errors.New("dockerRegistryUrl is malformed; write it as https://HOST/v2/, with the login under auth")
	}
	path := strings.TrimRight(address.Path, "/")
	return &url.URL{Scheme: address.Scheme, Host: address.Host, Path: strings.TrimSuffix(strings.TrimSuffix(path, "/v2"), "/v1")}, nil
}

// splitHost takes an image's first segment for a host where a container runtime would.
func splitHost(image string) (host, path string) {
	if first, rest, found := strings.Cut(image, "/"); found && (strings.ContainsAny(first, ".:") || first == "localhost") {
		return first, rest
	}
	return "", image
}

// Name is the image as a container runtime knows it, without a tag.
func (q Query) Name() string {
	address, err := parseRegistry(q.Registry)
	if err != nil || strings.HasPrefix(q.ImagePath, address.Host+"/") {
		return q.ImagePath
	}
	return address.Host + "/" + q.ImagePath
}

// LoginKey is the name under which a kubelet finds the image's login in a pull secret. It matches that
// against the start of the image's name, except that Docker Hub's own names share one key.
func (q Query) LoginKey() string {
	address, err := parseRegistry(q.Registry)
	switch {
	case err != nil:
		return q.Registry
	case address.Host == "docker.io", address.Host == "index.docker.io":
		return "https://index.docker.io/v1/"
	}
	return address.Host
}

// locate returns the root of the registry's API, and the repository there.
func (q Query) locate() (root *url.URL, repository string, err error) {
	host, repository := splitHost(q.ImagePath)
	root = &url.URL{Scheme: "https", Host: host}
	if q.Registry != "" {
		if root, err = parseRegistry(q.Registry); err != nil {
			return nil, "", err
		}
		repository = strings.TrimPrefix(q.ImagePath, root.Host+"/")
	}
	if root.Host == "" || slices.Contains(hubNames, root.Host) {
		if root = (&url.URL{Scheme: "https", Host: hubAPI}); !strings.Contains(repository, "/") {
			repository = "library/" + repository
		}
	}
	root.Path += "/v2/"
	return root, repository, nil
}
