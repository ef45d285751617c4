package docker

import "testing"

func TestLoginKey(t *testing.T) {
	for registry, want := range map[string]string{
		"https://registry.test/v2/":               "registry.test",
		"registry.test/v2":                        "registry.test",
		"http://registry.test:5000/api/docker/v2": "registry.test:5000",
		"https://index.docker.io/v2/":             "https://index.docker.io/v1/",
		"docker.io":                               "https://index.docker.io/v1/",
		"https://registry.hub.docker.com/v2/":     "registry.hub.docker.com",
	} {
		q := Query{Registry: registry}
		q.ImagePath = "acme/web"
		if got := q.LoginKey(); got != want {
			t.Errorf("%s: the key of %s is %q, want %q", registry, q.Name(), got, want)
		}
	}
}
