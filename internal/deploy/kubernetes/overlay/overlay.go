// Package overlay builds Kustomize overlays in-process, from the files of one store and nothing else.
package overlay

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/tree"
)

// building keeps builds apart, since Kustomize holds their OpenAPI schema in a global.
var building sync.Mutex

// Build returns the objects of the kustomization in a folder, with patches added after its own.
func Build(store source.Tree, folder string, patches []manifest.File) ([]*manifest.Object, error) {
	// Kustomize calls a patch by its whole text, which may hold secrets.
	names := []string{root + "/", ""}
	for _, patch := range patches {
		if _, err := manifest.Parse(patch.Name, patch.Text); err != nil {
			return nil, err
		}
		names = append(names, strconv.Quote(strings.TrimSpace(patch.Text)), patch.Name)
	}
	building.Lock()
	defer building.Unlock()
	files := &fileSystem{FileSystem: filesys.MakeFsInMemory(), store: store, top: path.Join(root, folder), patches: patches}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, files.top)
	if files.fault != nil {
		return nil, files.fault
	}
	var text []byte
	if err == nil {
		text, err = built.AsYaml()
	}
	if err != nil {
		return nil, fmt.Errorf("building %s with Kustomize: %s", folder, strings.NewReplacer(names...).Replace(err.Error()))
	}
	return manifest.Parse(folder, string(text))
}

// root is where Kustomize finds the store. It is not "/", so that a path which leads out can be told.
const root = "/store"

// fileSystem shows Kustomize a store. Its other methods act on an empty file system, and a build calls none.
type fileSystem struct {
	filesys.FileSystem
	store   source.Tree
	top     string
	patches []manifest.File
	// fault is kept here because Kustomize takes a kustomization that it cannot read for one that is missing.
	fault *manifest.Fault
}

func inStore(name string) string {
	if rest, inside := strings.CutPrefix(path.Clean(name)+"/", root+"/"); inside {
		return path.Clean(rest)
	}
	return ".."
}

func (f *fileSystem) Exists(name string) bool {
	_, err := f.store.IsDir(inStore(name))
	return err == nil
}

func (f *fileSystem) IsDir(name string) bool {
	isDir, _ := f.store.IsDir(inStore(name))
	return isDir
}

func (f *fileSystem) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	name = path.Clean(name)
	switch isDir, err := f.store.IsDir(inStore(name)); {
	case err != nil:
		return "", "", err
	case isDir:
		return filesys.ConfirmedDir(name), "", nil
	}
	return filesys.ConfirmedDir(path.Dir(name)), path.Base(name), nil
}

func (f *fileSystem) ReadFile(name string) ([]byte, error) {
	content, err := f.store.ReadFile(inStore(name))
	if err != nil || !slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)) {
		return content, err
	}
	if content, err = f.kustomization(path.Dir(name), tree.CleanText(content)); err != nil {
		f.fault = &manifest.Fault{At: diag.Pos{File: inStore(name), Line: 1}, Cause: err.Error()}
	}
	return content, err
}

func (f *fileSystem) kustomization(folder, text string) ([]byte, error) {
	var k types.Kustomization
	if err := k.Unmarshal([]byte(text)); err != nil {
		return nil, fmt.Errorf("%w; see Kustomize's reference for its keys", err)
	}
	if len(k.HelmCharts) > 0 || len(k.HelmChartInflationGenerator) > 0 {
		return nil, errors.New("helmCharts in a kustomization are not supported; make the chart a HelmChart manifest of the service")
	}
	for _, name := range references(k) {
		if remote.MatchString(name) {
			return nil, fmt.Errorf("%s is remote, so a run could not keep it for its rollback or a retry; copy it into the repository, as `kustomize localize` does", name)
		}
	}
	if folder != f.top || len(f.patches) == 0 {
		return []byte(text), nil
	}
	for _, patch := range f.patches {
		if !isBlank(patch.Text) {
			k.Patches = append(k.Patches, types.Patch{Patch: patch.Text})
		}
	}
	return yaml.Marshal(k)
}

var (
	// remote matches what Kustomize would clone or download.
	remote = regexp.MustCompile(`(?i)^([\w.-]+=)?(git::|[a-z]+://|github\.com[/:]|[a-z][\w-]*@[^/\s]+[:/])\S*$`)
	blank  = regexp.MustCompile(`^(\s|#.*|---)*$`)
)

func isBlank(text string) bool { return blank.MatchString(text) }

// references lists the files and folders that a kustomization names.
func references(k types.Kustomization) []string {
	names := slices.Concat(k.Resources, k.Bases, k.Components, k.Crds, k.Configurations, k.Generators, k.Transformers, k.Validators) //nolint:staticcheck // Users still write bases.
	names = append(names, k.OpenAPI["path"])
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // As above.
		names = append(names, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // As above.
		names = append(names, string(patch))
	}
	for _, replacement := range k.Replacements {
		names = append(names, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		names = slices.Concat(names, generator.FileSources, generator.EnvSources, []string{generator.EnvSource})
	}
	for _, generator := range k.SecretGenerator {
		names = slices.Concat(names, generator.FileSources, generator.EnvSources, []string{generator.EnvSource})
	}
	return names
}
