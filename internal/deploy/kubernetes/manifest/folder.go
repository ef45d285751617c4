package manifest

import (
	"path"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/tree"
)

const (
	skipMarker = "# harness.io/skip-file-for-deploy"
	// helperExtension marks a file that only defines templates for others.
	helperExtension = ".tpl"
)

// DefaultValues returns the values.yaml of each of the paths that is a folder with one.
func DefaultValues(store source.Tree, paths []string) []string {
	var found []string
	for _, folder := range paths {
		name := path.Join(folder, "values.yaml")
		if isDir, err := store.IsDir(name); err == nil && !isDir {
			found = append(found, name)
		}
	}
	return found
}

// Collect reads the templates at or beneath paths, less the given values files.
func Collect(store source.Tree, paths, valuesFiles []string) ([]File, error) {
	var files []File
	seen := map[string]bool{}
	for _, root := range paths {
		names, err := source.Files(store, root)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if seen[name] || slices.Contains(valuesFiles, name) || name != root && !hasTemplateExtension(name) {
				continue
			}
			seen[name] = true
			content, err := store.ReadFile(name)
			if err != nil {
				return nil, err
			}
			if file := (File{name, tree.CleanText(content)}); !file.looksLikeValues() {
				files = append(files, file)
			}
		}
	}
	return files, nil
}

func hasTemplateExtension(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json", helperExtension}, strings.ToLower(path.Ext(name)))
}

// IsHelper reports whether the file only defines templates for others.
func (f File) IsHelper() bool { return path.Ext(f.Name) == helperExtension }

// IsSkipped reports whether the file asks to be left out of a release.
func (f File) IsSkipped() bool {
	first, _, _ := strings.Cut(f.Text, "\n")
	return strings.TrimSpace(first) == skipMarker
}

// looksLikeValues recognises the values of other environments, such as values-prod.yaml.
func (f File) looksLikeValues() bool {
	return strings.Contains(path.Base(f.Name), "values") && !strings.Contains(f.Text, "apiVersion") && !strings.Contains(f.Text, "{{")
}
