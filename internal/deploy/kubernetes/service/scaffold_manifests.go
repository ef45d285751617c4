package service

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/scaffold"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// manifestFolder has the files at and beneath a folder. The project's own has none from beneath.
type manifestFolder struct {
	objects, helpers []string
	// strangers would be read with the folder, and are not its manifests.
	strangers []string
	// own are the objects that are directly in it.
	own []string
}

// FindManifests returns the overlays, and the folders of manifests that belong to no overlay or chart.
func FindManifests(s step.Survey) []Found {
	found, used := findOverlays(s)
	folders := sortFiles(s, append(used, foldersWith(s, "Chart.yaml")...))
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		folder := folders[dir]
		if len(folder.own) == 0 && !branches(dir, folder.objects) {
			continue
		}
		f := folder.found(s, dir)
		var above []string
		for other := path.Dir(dir); other != "."; other = path.Dir(other) {
			above = append(above, folders[other].own...)
		}
		if f.Unlikely = len(folder.own) == 0 || len(above) > 0; len(above) > 0 {
			f.Notes = append(f.Notes, fmt.Sprintf("Left out, as they are above that folder: %s. Add to the store those that it needs.", diag.Names(above)))
		}
		found = append(found, f)
	}
	return found
}

// branches reports whether files lie under more than one child of a folder.
func branches(dir string, files []string) bool {
	child := func(file string) string { return strings.Split(strings.TrimPrefix(file, dir+"/"), "/")[0] }
	return slices.ContainsFunc(files, func(file string) bool { return child(file) != child(files[0]) })
}

// sortFiles takes what is within a used path for a stranger.
func sortFiles(s step.Survey, used []string) map[string]manifestFolder {
	folders := map[string]manifestFolder{}
	for _, dir := range slices.Sorted(maps.Keys(s.Folders)) {
		for _, name := range s.Folders[dir] {
			file := path.Join(dir, name)
			isHelper := manifest.File{Name: name}.IsHelper()
			if !isHelper && !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))) {
				continue
			}
			isUsed := slices.ContainsFunc(used, func(by string) bool { return scaffold.Within(file, by) })
			isObject := !isUsed && !isHelper && hasObjects(s, file)
			for holder := dir; holder == dir || holder != "."; holder = path.Dir(holder) {
				folder := folders[holder]
				switch {
				case isObject:
					if folder.objects = append(folder.objects, file); holder == dir {
						folder.own = append(folder.own, file)
					}
				case isHelper && !isUsed:
					folder.helpers = append(folder.helpers, file)
				case isUsed || !strings.Contains(name, "values"):
					folder.strangers = append(folder.strangers, file)
				}
				if folders[holder] = folder; holder == "." {
					break
				}
			}
		}
	}
	return folders
}

func (m manifestFolder) found(s step.Survey, dir string) Found {
	f := Found{Path: dir, Type: Templates, What: "Kubernetes manifests", Members: m.objects, store: scaffold.Path(dir)}
	// A store reads all that is beneath a folder, which at the top would be the new project too.
	files, isWhole := m.objects, dir != "." && len(m.strangers) == 0
	if slices.ContainsFunc(files, func(file string) bool { return isTemplate(s, file) }) {
		files = slices.Concat(files, m.helpers)
	}
	if !isWhole {
		f.store = "{type: Harness, spec: {files: " + scaffold.Paths(files...) + "}}"
	}
	if nested := slices.DeleteFunc(slices.Clone(m.objects), func(file string) bool { return path.Dir(file) == dir }); len(nested) > 0 {
		f.Notes = append(f.Notes, fmt.Sprintf("It includes %s.", diag.Names(nested)))
	}
	if len(m.strangers) > 0 {
		f.Notes = append(f.Notes, fmt.Sprintf("Passed over, as they are not plain Kubernetes objects: %s. The store lists each of the others.", diag.Names(m.strangers)))
	}
	f.addValues(s, files, isWhole)
	return f
}

func isTemplate(s step.Survey, file string) bool {
	content, _ := s.Files.ReadFile(file)
	return strings.Contains(string(content), "{{")
}

var (
	objectVersion = regexp.MustCompile(`(?m)^(?:\{.*)?["']?apiVersion["']?: *["']?([\w./{-]+)`)
	// A list has items, and needs no metadata.
	objectBody = regexp.MustCompile(`(?m)^(?:\{.*)?["']?(?:metadata|items)["']?:`)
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
	return version != nil && objectBody.MatchString(text) && !slices.Contains(lookalikes, path.Dir(version[1]))
}
