package service

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/chart"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/scaffold"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// Found is a manifest for a new project's service.
type Found struct {
	Path, Type, What string
	Unlikely         bool
	// Namespace is the one that it names, if it does.
	Namespace string
	// Values are the paths of the keys that it reads, less those whose default is a map or a list.
	Values [][]string
	// Members and Notes are those of a step.Candidate.
	Members, Notes []string

	store       string
	valuesPaths []string
}

// Service returns the YAML of the service's spec, with a further values file unless that is "".
func (f Found) Service(valuesFile string) string {
	keys, valuesPaths := []string{"store: " + f.store}, f.valuesPaths
	if valuesFile != "" {
		valuesPaths = append(slices.Clone(valuesPaths), valuesFile)
	}
	if len(valuesPaths) > 0 {
		keys = append(keys, "valuesPaths: "+scaffold.Paths(valuesPaths...))
	}
	return "manifests:\n  - manifest:\n" + scaffold.Indent("      ", "identifier: app", "type: "+f.Type, "spec:", scaffold.Indent("  ", keys...))
}

// FindCharts returns the charts that can be installed, less those that are part of another.
func FindCharts(s step.Survey) (found []Found) {
	charts := foldersWith(s, "Chart.yaml")
	for _, dir := range charts {
		isPart := slices.ContainsFunc(charts, func(other string) bool { return scaffold.Within(dir, path.Join(other, "charts")) })
		if definition, _ := chart.ReadDefinition(s.Files, dir); !isPart && definition.Type != "library" {
			found = append(found, Found{Path: dir, Type: Chart, What: "a Helm chart", store: scaffold.Path(dir), Values: valueKeys(s, path.Join(dir, chart.ValuesFile), nil)})
		}
	}
	return found
}

func foldersWith(s step.Survey, names ...string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Folders)), func(dir string) bool {
		return !slices.ContainsFunc(s.Folders[dir], func(name string) bool { return slices.Contains(names, name) })
	})
}

// valueKeys adds the paths of a values file's scalars to keys, and takes out those of its maps and lists,
// whose shape an output is unlikely to have. The check of the new project reports a broken file.
func valueKeys(s step.Survey, file string, keys [][]string) [][]string {
	content, _ := s.Files.ReadFile(file)
	values := manifest.Values{}
	_ = values.Add(file, tree.CleanText(content))
	var visit func(above []string, fields map[string]any)
	visit = func(above []string, fields map[string]any) {
		for key, value := range fields {
			if !plainKey.MatchString(key) {
				continue
			}
			own := append(slices.Clone(above), key)
			nested, isMap := value.(map[string]any)
			if _, isList := value.([]any); isMap || isList {
				keys = slices.DeleteFunc(keys, func(other []string) bool { return slices.Equal(other, own) })
				visit(own, nested)
			} else {
				keys = append(keys, own)
			}
		}
	}
	visit(nil, values)
	return keys
}

var (
	plainKey = regexp.MustCompile(`^[\w./-]+$`)
	valueUse = regexp.MustCompile(`\.Values((?:\.\w+)+)`)
)

// addValues finds the keys that templates read, and their values.yaml: in their folder, or else in the one above.
func (f *Found) addValues(s step.Survey, templates []string, readsOwn bool) {
	for _, file := range templates {
		content, _ := s.Files.ReadFile(file)
		for _, use := range valueUse.FindAllStringSubmatch(string(content), -1) {
			f.Values = append(f.Values, strings.Split(use[1][1:], "."))
		}
	}
	if f.Values == nil {
		return
	}
	f.What = "templates of Kubernetes manifests"
	for _, dir := range []string{f.Path, path.Dir(f.Path)} {
		if file := path.Join(dir, chart.ValuesFile); slices.Contains(s.Folders[dir], chart.ValuesFile) {
			if f.Values = valueKeys(s, file, f.Values); dir != f.Path || !readsOwn {
				f.valuesPaths = []string{file}
			}
			return
		}
	}
}

// findOverlays also returns the paths that kustomizations are in or build on. One that another builds on is unlikely.
func findOverlays(s step.Survey) (found []Found, used []string) {
	names := konfig.RecognizedKustomizationFileNames()
	dirs := foldersWith(s, names...)
	for _, dir := range dirs {
		var k types.Kustomization
		for _, name := range names {
			if content, err := s.Files.ReadFile(path.Join(dir, name)); err == nil {
				_ = yaml.Unmarshal(content, &k) // The check of the new project reports a broken one.
			}
		}
		k.FixKustomization()
		for _, name := range slices.Concat(k.Resources, k.Components) {
			used = append(used, path.Join(dir, name))
		}
		if k.Kind != types.ComponentKind {
			found = append(found, Found{Path: dir, Type: Kustomize, What: "a Kustomize overlay", Namespace: k.Namespace, store: scaffold.Path(dir)})
		}
	}
	for i := range found {
		found[i].Unlikely = slices.Contains(used, found[i].Path)
	}
	return found, append(used, dirs...)
}
