package chart

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/infra"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// maxReleaseName is Helm's limit, which is under that of a releaseName.
const maxReleaseName = 53

var releaseName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)

// CheckReleaseName says why Helm would not take a name.
func CheckReleaseName(name string) error {
	if len(name) > maxReleaseName || !releaseName.MatchString(name) {
		return fmt.Errorf("%q is not a valid releaseName for Helm; use up to %d lower-case letters, digits, '-' and '.', with a letter or digit at each end", name, maxReleaseName)
	}
	return nil
}

// Template renders the chart, with its CRDs and hooks, for the version and the APIs of the target's cluster.
func (c *Chart) Template(ctx context.Context, t infra.Target, flags Args) ([]Document, error) {
	if err := CheckReleaseName(t.Release); err != nil {
		return nil, err
	}
	capabilities, err := t.Client.Capabilities(ctx)
	if err != nil {
		return nil, err
	}
	args := Args{"template", t.Release, ".", "--namespace", t.Client.Namespace, "--kube-version", capabilities.Version}
	for _, list := range capabilities.Lists() {
		args = append(args, "--api-versions", strings.Join(list, ","))
	}
	if !flags.Has("--skip-crds") {
		args = append(args, "--include-crds")
	}
	if c.HasUnknowns && c.helm.env.Looking {
		c.dropSchema()
	}
	// The dependencies are pinned already.
	text, err := c.helm.Output(ctx, c.Dir, slices.Concat(args, c.Values, flags.Without("--dependency-update"))...)
	return Split(text), err
}

// Document is one YAML document of what Helm rendered. It may hold secrets.
type Document struct {
	// Source is the path of its template, which starts with the chart's name.
	Source string
	Text   string
}

var (
	separator  = regexp.MustCompile(`(?m)^---`)
	sourceLine = regexp.MustCompile(`(?m)^# Source: (.*)$`)
)

// Split cuts a text before each "---", so that the documents add up to it.
func Split(text string) []Document {
	var documents []Document
	start, source := 0, "the chart"
	for _, cut := range append(separator.FindAllStringIndex(text, -1), []int{len(text)}) {
		part := text[start:cut[0]]
		// Only the first document of a file in crds/ names it.
		if found := sourceLine.FindStringSubmatch(part); found != nil {
			source = found[1]
		}
		if start = cut[0]; part != "" {
			documents = append(documents, Document{source, part})
		}
	}
	return documents
}

// Objects returns what the document holds.
func (d Document) Objects() ([]*manifest.Object, error) { return manifest.Parse(d.Source, d.Text) }

// IsFrom reports whether the document comes from a file or folder of the chart, or one that matches a pattern.
func (d Document) IsFrom(name string) bool {
	_, file, _ := strings.Cut(d.Source, "/")
	matches, _ := path.Match(name, file)
	return matches || name == "." || strings.HasPrefix(file+"/", name+"/")
}

// IsDeployed reports whether Helm would create an object when it installs or upgrades its chart, as it
// would not a test, or a hook of a deletion or a rollback.
func IsDeployed(o *manifest.Object) bool {
	events := manifest.Text(o, "metadata", "annotations", "helm.sh/hook")
	return events == "" || strings.Contains(events, "-install") || strings.Contains(events, "-upgrade")
}
