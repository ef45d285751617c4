package chart

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/step"
)

// Chart is a working copy of a chart, with its dependencies and values.
type Chart struct {
	Definition
	// Dir is where Helm is to run, so that paths in flags start there.
	Dir string
	// Values are the arguments that name the values files.
	Values Args
	// HasUnknowns says that the values, being for a preview, have a placeholder.
	HasUnknowns bool

	helm *Helm
}

func (c *Chart) String() string { return c.Name + " " + c.Version }

// Lay makes a working copy of the chart in a folder, and fetches the dependencies that it lacks.
func (h *Helm) Lay(ctx context.Context, files source.Tree, folder string, flags Flags) (*Chart, error) {
	folders, err := Folders(files, folder)
	if err != nil {
		return nil, err
	}
	root, err := os.MkdirTemp(h.dir, "chart-")
	if err != nil {
		return nil, err
	}
	content := sha256.New()
	for _, each := range folders {
		if err := h.copyFolder(files, each, root, content); err != nil {
			return nil, fmt.Errorf("reading the chart: %w", err)
		}
	}
	// A chart in the same store needs its own dependencies before it is packed into another.
	for _, each := range slices.Backward(folders) {
		if err := h.complete(ctx, root, each, fmt.Sprintf("%s %x", each, content.Sum(nil)), flags); err != nil {
			return nil, err
		}
	}
	c := &Chart{Dir: filepath.Join(root, folder), helm: h}
	if c.Definition, err = ReadDefinition(files, folder); err == nil && c.Type == "library" {
		err = fmt.Errorf("%s is a library chart, which cannot be deployed; name a chart that uses it", c.Name)
	}
	return c, err
}

// complete fetches a chart's dependencies, if it lacks any, once a run under the given name.
func (h *Helm) complete(ctx context.Context, root, folder, name string, flags Flags) error {
	d, err := ReadDefinition(source.Folder(root), folder)
	if err != nil || d.isComplete(source.Folder(root), folder) {
		return err
	}
	charts := filepath.Join(root, folder, "charts")
	fetched, err := pinned(ctx, h.env, name, func() (string, error) {
		h.env.Logf("Fetching the dependencies of %s", d.Name)
		var entries []repository
		for i, dependency := range d.Dependencies {
			known := slices.ContainsFunc(entries, func(r repository) bool { return r.URL == dependency.Repository })
			if strings.HasPrefix(dependency.Repository, "http") && !known {
				entries = append(entries, repository{Name: fmt.Sprint("dependency-", i+1), URL: dependency.Repository})
			}
		}
		if err := h.listRepositories(entries, flags); err != nil {
			return "", err
		}
		_, err := h.Output(ctx, filepath.Dir(charts), "dependency", "build")
		return charts, err
	})
	if err == nil {
		err = os.RemoveAll(charts)
	}
	if err != nil {
		return err
	}
	return fetched.WriteTo(charts)
}

// SetDefaults replaces the chart's own values file.
func (c *Chart) SetDefaults(file manifest.File) error {
	if err := checkValues(file); err != nil {
		return err
	}
	c.HasUnknowns = c.HasUnknowns || strings.Contains(file.Text, step.Placeholder)
	return os.WriteFile(filepath.Join(c.Dir, ValuesFile), []byte(file.Text), 0o600)
}

// AddValues adds values files, the weakest first.
func (c *Chart) AddValues(files ...manifest.File) error {
	for _, file := range files {
		if err := checkValues(file); err != nil {
			return err
		}
		c.HasUnknowns = c.HasUnknowns || strings.Contains(file.Text, step.Placeholder)
		written, err := c.helm.put(unsafeInName.ReplaceAllString(path.Base(file.Name), "_"), file.Text)
		if err != nil {
			return err
		}
		// Helm reads the argument as a list with commas, which the path of the data folder may hold.
		relative, err := filepath.Rel(c.Dir, written)
		if err != nil {
			return err
		}
		c.Values = append(c.Values, "--values", relative)
	}
	return nil
}

// dropSchema keeps Helm from holding a placeholder against the chart's own schema. The flag for that is newer than Helm 3.13.
func (c *Chart) dropSchema() { _ = os.Remove(filepath.Join(c.Dir, "values.schema.json")) }

var unsafeInName = regexp.MustCompile(`[^\w.-]`)

// checkValues keeps Helm from reporting broken YAML, since it would quote parts of a secret.
func checkValues(file manifest.File) error { return manifest.Values{}.Add(file.Name, file.Text) }
