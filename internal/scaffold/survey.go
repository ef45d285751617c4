// Package scaffold writes a first project around the infrastructure and the application that a folder has.
//
// It knows no platform: the catalog's finders say what there is, and how it is provisioned or deployed.
package scaffold

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/step"
)

// maxFolders refuses a folder that is hardly one project, such as a home.
const maxFolders = 50_000

// asides are folders whose content is seldom what a repository deploys.
var asides = []string{"example", "examples", "test", "tests", "testdata", "fixtures", "vendor", "third_party", "docs"}

// survey lists a folder as a run would read it. The notes are of what it had to pass over.
func survey(dir, dataDir string) (found step.Survey, notes []string, err error) {
	found = step.Survey{Files: source.Folder(dir), Folders: map[string][]string{}}
	keep := source.ProjectFilter(dir, dataDir, nil)
	var visit func(folder string) error
	visit = func(folder string) error {
		entries, err := os.ReadDir(filepath.Join(dir, folder))
		if err != nil {
			return err
		}
		if found.Folders[folder] = nil; len(found.Folders) > maxFolders {
			return fmt.Errorf("%s has more than %d folders; name the project's own with -C", dir, maxFolders)
		}
		for _, entry := range entries {
			switch name := path.Join(folder, entry.Name()); {
			case entry.Name() == "node_modules" || !keep(name, entry.IsDir()):
			case !canName(name):
				if entry.IsDir() || slices.Contains([]string{".yaml", ".yml"}, path.Ext(name)) {
					notes = append(notes, fmt.Sprintf("%q was passed over: a path in a pipeline must be UTF-8, with no comma and no expression.", name))
				}
			case entry.IsDir():
				if err := visit(name); err != nil {
					return err
				}
			case isFile(filepath.Join(dir, name), entry):
				found.Folders[folder] = append(found.Folders[folder], entry.Name())
			}
		}
		return nil
	}
	err = visit(".")
	return found, notes, err
}

func isFile(name string, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.Type().IsRegular()
	}
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// Within reports whether a path is a folder, or is beneath it.
func Within(name, folder string) bool {
	return folder == "." || name == folder || strings.HasPrefix(name, folder+"/")
}

// Through reports whether a path has a folder of one of those names.
func Through(name string, folders ...string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return slices.Contains(folders, part) })
}

// IsLikely reports whether a path is outside the folders for examples, tests and the like.
func IsLikely(name string) bool { return !Through(name, asides...) }

// candidates are in the order of their paths. Of two with one path and role, the earlier finder's counts.
func candidates(found step.Survey, finders []step.Finder) (infrastructure, applications []step.Candidate) {
	for _, find := range finders {
		for _, c := range find(found) {
			list := &infrastructure
			if c.Application != nil {
				list = &applications
			}
			if c.Unlikely = c.Unlikely || !IsLikely(c.Path); !slices.ContainsFunc(*list, func(o step.Candidate) bool { return o.Path == c.Path }) {
				*list = append(*list, c)
			}
		}
	}
	byPath := func(a, b step.Candidate) int { return strings.Compare(a.Path, b.Path) }
	slices.SortFunc(infrastructure, byPath)
	slices.SortFunc(applications, byPath)
	return infrastructure, applications
}
