package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/berth-cd/berth/internal/testbed/artifactory"
	"github.com/berth-cd/berth/internal/testbed/registry"
)

type (
	registryKey    struct{}
	artifactoryKey struct{}
)

// TestArtifacts gives each script the files of testdata/artifacts/project, and a registry at $REGISTRY
// whose password is in the environment. `push REPOSITORY TAG` leaves the digest in $DIGEST, and
// `asked` the number of the servers' requests in $ASKED. `put REPOSITORY PATH` stores a file that holds
// its path in the Artifactory at $ARTIFACTORY, and leaves its checksum in $SUM.
func TestArtifacts(t *testing.T) {
	own := func(ts *testscript.TestScript) *registry.Registry {
		return ts.Value(registryKey{}).(*registry.Registry)
	}
	files := func(ts *testscript.TestScript) *artifactory.Server {
		return ts.Value(artifactoryKey{}).(*artifactory.Server)
	}
	scripts(t, "artifacts", func(env *testscript.Env) error {
		a := artifactory.Start(t)
		env.Values[artifactoryKey{}] = a
		env.Setenv("ARTIFACTORY", a.URL)
		env.Setenv("BERTH_SECRET_frog", a.Password)
		r := registry.Start(t, registry.Options{Page: 2})
		env.Values[registryKey{}] = r
		env.Setenv("REGISTRY", strings.TrimPrefix(r.URL, "http://"))
		env.Setenv("BERTH_SECRET_password", registry.Password)
		return os.CopyFS(env.WorkDir, os.DirFS(filepath.Join("testdata", "artifacts", "project")))
	}, commands{
		"push": command(2, func(ts *testscript.TestScript, args []string) {
			digest, _ := own(ts).Push(args[0], args[1])
			ts.Setenv("DIGEST", digest)
		}),
		"asked": command(0, func(ts *testscript.TestScript, _ []string) {
			ts.Setenv("ASKED", strconv.Itoa(own(ts).Requests()+files(ts).Requests()))
		}),
		"put": command(2, func(ts *testscript.TestScript, args []string) {
			files(ts).Put(args[0], args[1], []byte(args[1]))
			ts.Setenv("SUM", fmt.Sprintf("%x", sha256.Sum256([]byte(args[1]))))
		}),
	})
}
