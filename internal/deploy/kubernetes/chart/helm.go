// Package chart runs the user's helm, 3 or 4: it fetches a chart, lays it out with its values, and templates it.
//
// Helm works in a folder of the task's. Logins and secret values reach it in files there, never in arguments.
package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-cd/berth/internal/proc"
	"github.com/berth-cd/berth/internal/step"
)

// Find returns the path of the helm to run.
func Find() (string, error) {
	name := cmp.Or(os.Getenv("BERTH_HELM_BINARY"), "helm")
	path, err := proc.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("charts need Helm, but there is no program %q; install Helm 3.13 or later, or set BERTH_HELM_BINARY to its path", name)
	}
	return path, nil
}

// places are the variables that say where Helm keeps things, each with its path in the session's folder.
var places = map[string]string{
	"HELM_CACHE_HOME": "cache", "HELM_CONFIG_HOME": "config", "HELM_DATA_HOME": "data",
	"HELM_REPOSITORY_CACHE": "cache/repository", "HELM_CONTENT_CACHE": "cache/content", "KUBECACHEDIR": "cache/kube",
	"HELM_REPOSITORY_CONFIG": repositoriesFile, "HELM_REGISTRY_CONFIG": registriesFile, "KUBECONFIG": kubeconfigFile,
}

const (
	repositoriesFile = "repositories.yaml"
	registriesFile   = "registries.json"
	kubeconfigFile   = "kubeconfig"
)

// IsReserved reports whether a variable would lead Helm to other folders, or to another target.
func IsReserved(variable string) bool {
	return places[variable] != "" || variable == "HELM_NAMESPACE" || strings.HasPrefix(variable, "HELM_KUBE")
}

// Helm is one session with the program.
type Helm struct {
	env       *step.Env
	path, dir string
	environ   []string
	// files counts those that put has written.
	files int
}

// New starts a session in a new folder, since a helm from before a crash may still be at work in an old one.
func New(env *step.Env, variables map[string]string) (*Helm, error) {
	path, err := Find()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(env.Dir, "helm-")
	if err != nil {
		return nil, err
	}
	var added []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		added = append(added, name+"="+variables[name])
	}
	environ := slices.DeleteFunc(proc.Environ(added...), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return IsReserved(name)
	})
	h := &Helm{env: env, path: path, dir: dir, environ: environ}
	if debug, _ := strconv.ParseBool(h.Getenv("HELM_DEBUG")); debug {
		h.withhold("HELM_DEBUG")
	}
	h.environ = slices.DeleteFunc(h.environ, func(entry string) bool { return strings.HasPrefix(entry, "HELM_DEBUG=") })
	for name, place := range places {
		h.environ = append(h.environ, name+"="+filepath.Join(dir, place))
	}
	return h, nil
}

// withhold says why Helm is not to debug: it would quote and fold secrets in ways that masking misses.
func (h *Helm) withhold(setting string) {
	h.env.Logf("%s is not passed to Helm, which would print the values and manifests, with their secrets", setting)
}

// Kubeconfig is the path at which Helm looks for its cluster.
func (h *Helm) Kubeconfig() string { return filepath.Join(h.dir, kubeconfigFile) }

// Getenv returns a variable as Helm sees it.
func (h *Helm) Getenv(name string) string {
	for _, entry := range h.environ {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// Command is a run of helm in a folder or, for "", in the session's.
func (h *Helm) Command(dir string, args ...string) proc.Command {
	return proc.Command{Path: h.path, Args: args, Dir: cmp.Or(dir, h.dir), Env: h.environ}
}

// Output runs a command that changes nothing in the cluster, and returns what it printed, which may hold secrets.
func (h *Helm) Output(ctx context.Context, dir string, args ...string) (string, error) {
	printed, err := proc.Output(ctx, h.Command(dir, args...), nil)
	// Helm tells of a repository that it cannot read only on its standard output, and Helm 3 then ends well.
	if found := unreachable.FindStringSubmatch(string(printed)); found != nil && (args[0] == "repo" || args[0] == "dependency") {
		return "", Failure(args[0], 1, "cannot read the repository at "+found[1]+": "+found[2])
	}
	if exit, failed := errors.AsType[*proc.ExitError](err); failed {
		return "", Failure(args[0], exit.Code, exit.Stderr)
	}
	return string(printed), err
}

var unreachable = regexp.MustCompile(`Unable to get an update.*\((.*)\):\s+(.*)`)

// put writes a private file, and returns its path.
func (h *Helm) put(name, content string) (string, error) {
	h.files++
	path := filepath.Join(h.dir, fmt.Sprintf("%d-%s", h.files, name))
	return path, os.WriteFile(path, []byte(content), 0o600)
}

// classes tells failures apart by their text, since Helm has one exit code for all.
var classes = []struct {
	class step.Class
	sign  *regexp.Regexp
}{
	{step.Authentication, regexp.MustCompile(`401:? [Uu]nauthorized|status code 401|credential not found|provide credentials|You must be logged in|getting credentials`)},
	{step.Authorization, regexp.MustCompile(`403:? Forbidden|status code 403|is forbidden: User`)},
	{step.Connectivity, regexp.MustCompile(`cluster unreachable|dial tcp|no such host|connection refused|connection reset|i/o timeout|x509:|tls: |: 50[234] |status code 50[234]`)},
	{step.Timeout, regexp.MustCompile(`timed out waiting|context deadline exceeded`)},
}

// Failure is the error of a command that ended with a code, having said that on its standard error.
func Failure(command string, code int, said string) error {
	if at := strings.Index("\n"+said, "\nError: "); at >= 0 {
		said = said[at+len("Error: "):]
	}
	said = strings.TrimSpace(strings.ReplaceAll(said, "Use --debug flag to render out invalid YAML", ""))
	if said == "" {
		said = fmt.Sprintf("it ended with code %d", code)
	}
	for _, c := range classes {
		if c.sign.MatchString(said) {
			return step.Fail(c.class, "helm %s: %s", command, said)
		}
	}
	return fmt.Errorf("helm %s: %s", command, said)
}
