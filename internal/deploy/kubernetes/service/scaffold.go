package service

import (
	"encoding/json"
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
	// Values are the paths of the keys that it reads.
	Values [][]string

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
			found = append(found, Found{Path: dir, Type: Chart, What: "a Helm chart", store: scaffold.Path(dir), Values: valueKeys(s, path.Join(dir, chart.ValuesFile))})
		}
	}
	return found
}

func foldersWith(s step.Survey, names ...string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Folders)), func(dir string) bool {
		return !slices.ContainsFunc(s.Folders[dir], func(name string) bool { return slices.Contains(names, name) })
	})
}

// valueKeys returns the paths of a values file's leaves. The check of the new project reports a broken file.
func valueKeys(s step.Survey, file string) (keys [][]string) {
	content, _ := s.Files.ReadFile(file)
	values := manifest.Values{}
	_ = values.Add(file, tree.CleanText(content))
	var visit func(above []string, fields map[string]any)
	visit = func(above []string, fields map[string]any) {
		for key, value := range fields {
			if nested, _ := value.(map[string]any); len(nested) > 0 {
				visit(append(slices.Clone(above), key), nested)
			} else if plainKey.MatchString(key) && !slices.ContainsFunc(above, func(key string) bool { return !plainKey.MatchString(key) }) {
				keys = append(keys, append(slices.Clone(above), key))
			}
		}
	}
	visit(nil, values)
	return keys
}

// FindManifests returns the overlays, and the folders of manifests that belong to no overlay or chart.
func FindManifests(s step.Survey) []Found {
	overlays, used := findOverlays(s)
	used = append(used, foldersWith(s, "Chart.yaml")...)
	objects, strangers := map[string][]string{}, map[string]bool{}
	for dir, names := range s.Folders {
		for _, name := range names {
			file := path.Join(dir, name)
			if !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))) {
				continue
			}
			if isUsed := slices.ContainsFunc(used, func(by string) bool { return scaffold.Within(file, by) }); !isUsed && hasObjects(s, file) {
				objects[dir] = append(objects[dir], file)
			} else if isUsed || !strings.Contains(name, "values") {
				strangers[dir] = true
			}
		}
	}
	found, whole := overlays, []string{}
	for _, dir := range slices.Sorted(maps.Keys(objects)) {
		if slices.ContainsFunc(whole, func(above string) bool { return scaffold.Within(dir, above) }) {
			continue
		}
		// A store reads all that is beneath a folder, which at the top would be the new project too.
		files := objects[dir]
		f := Found{Path: dir, Type: Templates, What: "Kubernetes manifests", store: "{type: Harness, spec: {files: " + scaffold.Paths(files...) + "}}"}
		if dir != "." && !slices.ContainsFunc(slices.Collect(maps.Keys(strangers)), func(other string) bool { return scaffold.Within(other, dir) }) {
			whole, f.store = append(whole, dir), scaffold.Path(dir)
			for other, more := range objects {
				if other != dir && scaffold.Within(other, dir) {
					files = slices.Concat(files, more)
				}
			}
		}
		f.addValues(s, files, slices.Contains(whole, dir))
		found = append(found, f)
	}
	return found
}

var (
	plainKey      = regexp.MustCompile(`^[\w./-]+$`)
	valueUse      = regexp.MustCompile(`\.Values((?:\.\w+)+)`)
	objectVersion = regexp.MustCompile(`(?m)^(?:\{.*)?apiVersion: *["']?([\w./{-]+)`)
	objectMeta    = regexp.MustCompile(`(?m)^(?:\{.*)?metadata:`)
	// lookalikes are the groups of tools whose own files have the form of an object.
	lookalikes = []string{"backstage.io", "skaffold", "kind.x-k8s.io", "eksctl.io", "k3d.io", "kustomize.config.k8s.io"}
)

func hasObjects(s step.Survey, file string) bool {
	content, _ := s.Files.ReadFile(file)
	text := tree.CleanText(content)
	var object struct{ APIVersion, Kind string }
	if json.Unmarshal([]byte(text), &object) == nil {
		return object.APIVersion != "" && object.Kind != ""
	}
	version := objectVersion.FindStringSubmatch(text)
	return version != nil && objectMeta.MatchString(text) && !slices.Contains(lookalikes, path.Dir(version[1]))
}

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
			if f.Values = append(f.Values, valueKeys(s, file)...); dir != f.Path || !readsOwn {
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
