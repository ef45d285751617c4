package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// NumberRoot is the name under which values files and patches find the release's number.
const NumberRoot = "kubernetes"

// Reader reads values files and patches, and evaluates their expressions.
type Reader struct {
	Env *step.Env
	// Number is the release's.
	Number int
	// Hidden collects the secret values that went into the files.
	Hidden []string
}

// Read returns the files at some paths. If they are optional, it passes over those that do not exist.
func (r *Reader) Read(ctx context.Context, files source.Tree, paths []string, optional bool) ([]manifest.File, error) {
	names := map[string]any{NumberRoot: map[string]any{"release": map[string]any{"revision": json.Number(strconv.Itoa(r.Number))}}}
	var read []manifest.File
	for _, path := range paths {
		content, err := files.ReadFile(path)
		if optional && errors.Is(err, fs.ErrNotExist) {
			r.Env.Logf("Passing over %s, which does not exist and is optional", path)
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", path, err)
		}
		rendered, err := r.Env.Render(ctx, path, tree.CleanText(content), names)
		if err != nil {
			return nil, err
		}
		r.Hidden = append(r.Hidden, rendered.Hidden...)
		read = append(read, manifest.File{Name: path, Text: rendered.Text.String()})
	}
	return read, nil
}

// Additions returns the files of Values or KustomizePatches manifests, the weakest first. Those that
// inherit their store are read from main.
func (r *Reader) Additions(ctx context.Context, manifests []Manifest, main source.Tree) ([]manifest.File, error) {
	var all []manifest.File
	for _, m := range manifests {
		files, err := r.Store(ctx, m.Identifier, m.Spec.Store, main, m.Spec.OptionalValuesYaml)
		if err != nil {
			return nil, err
		}
		all = append(all, files...)
	}
	return all, nil
}

// Store returns the files that a store names, or its inline text under the given name.
func (r *Reader) Store(ctx context.Context, name string, store ManifestStore, main source.Tree, optional bool) ([]manifest.File, error) {
	switch {
	case store.IsInline():
		r.Hidden = append(r.Hidden, r.Env.Hidden...)
		return []manifest.File{{Name: name, Text: store.Spec.Content}}, nil
	case store.Type == inherited && main == nil:
		return nil, fmt.Errorf("%s has no manifest whose store it could inherit; give it a store of its own", name)
	case store.Type == inherited:
		return r.Read(ctx, main, store.paths(), optional)
	}
	files, err := r.Env.Open(ctx, store.Files())
	if err != nil {
		return nil, err
	}
	return r.Read(ctx, files, store.paths(), optional)
}

// CleanPaths returns paths as users write them, relative to the root of their store, less empty ones.
func CleanPaths(written []string) []string {
	paths := slices.DeleteFunc(slices.Clone(written), func(path string) bool { return path == "" })
	for i, path := range paths {
		paths[i] = source.CleanPath(path)
	}
	return paths
}
