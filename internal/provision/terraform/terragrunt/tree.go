package terragrunt

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/step"
)

// DownloadDir takes the place of .terragrunt-cache in a unit's folder. With a name of its own, the
// unit's dependencies are prepared there too, so units that run side by side share no folder.
const DownloadDir = ".terragrunt-cache-berth"

// Tree is a working copy in which Terragrunt runs. Units are named by their path from its Root.
type Tree struct {
	Env     *step.Env
	Program string
	// Root has no symbolic link in its path.
	Root string
	// Environ is added to Terragrunt's environment.
	Environ []string
	// Version returns what the tool prints for -version.
	Version func() ([]byte, error)

	// silenced are the files in which Disarm has stopped a hook or a command.
	silenced []string
	surveyed sync.Once
	survey   survey
}

// survey is what a look through all the tree's HCL files finds.
type survey struct {
	units []string
	// namesBinary says that some file sets terraform_binary.
	namesBinary bool
	// mayMixMocks says that a dependency which has outputs may yet yield mocks.
	mayMixMocks bool
	// sharesMocks says that a file other than a unit's own has mocks, and readsConfigs that one calls read_terragrunt_config.
	sharesMocks, readsConfigs bool
}

var (
	binarySetting = regexp.MustCompile(`(?m)^\s*terraform_binary\s*=\s*(?:"(tofu|terraform)")?`)
	mixingSetting = regexp.MustCompile(`skip_outputs|mock_outputs_merge`)
)

func (t *Tree) look() survey {
	t.surveyed.Do(func() {
		_ = filepath.WalkDir(t.Root, func(file string, entry fs.DirEntry, err error) error {
			switch {
			case entry == nil:
				return err
			case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".terra") || entry.Name() == ".git"):
				return fs.SkipDir
			case strings.HasSuffix(file, ".hcl") || strings.HasSuffix(file, ".hcl.json"):
				t.survey.add(t.relative(filepath.Dir(file)), file)
			}
			return nil
		})
	})
	return t.survey
}

func (s *survey) add(dir, file string) {
	if strings.TrimSuffix(filepath.Base(file), ".json") == ConfigFile {
		s.units = append(s.units, dir)
	}
	content, _ := os.ReadFile(file)
	s.sharesMocks = s.sharesMocks || filepath.Base(file) != ConfigFile && bytes.Contains(content, []byte("mock_outputs"))
	s.readsConfigs = s.readsConfigs || bytes.Contains(content, []byte("read_terragrunt_config"))
	s.namesBinary = s.namesBinary || binarySetting.Match(content)
	s.mayMixMocks = s.mayMixMocks || mixingSetting.Match(content)
}

// NamedBinaries returns the Terraforms that terraform_binary names for the unit at dir or, with all, for those beneath it too.
func NamedBinaries(files source.Tree, dir string, all bool) []string {
	units, _, _ := Inspect(files, dir, all) // Its faults are reported elsewhere.
	var named []string
	for _, unit := range units {
		if name := namedBinary(files, unit); name != "" && !slices.Contains(named, name) {
			named = append(named, name)
		}
	}
	return named
}

// namedBinary goes by a folder, or the nearest above it that has the setting.
func namedBinary(files source.Tree, dir string) string {
	for ; ; dir = path.Dir(dir) {
		names, _ := files.List(dir)
		for _, name := range names {
			if path.Ext(name) != ".hcl" {
				continue
			}
			content, _ := files.ReadFile(path.Join(dir, name))
			if match := binarySetting.FindSubmatch(content); match != nil {
				return string(match[1])
			}
		}
		if dir == path.Dir(dir) {
			return ""
		}
	}
}

// IsUnit reports whether a folder of the tree has a configuration.
func (t *Tree) IsUnit(name string) bool { return slices.Contains(t.look().units, name) }

// Dir is a unit's folder.
func (t *Tree) Dir(unit string) string { return filepath.Join(t.Root, unit) }

func (t *Tree) relative(location string) string {
	relative, err := filepath.Rel(t.Root, location)
	if err != nil {
		return location
	}
	return relative
}

// unitAt returns the unit for which Terragrunt runs Terraform in dir while it works on the unit own.
// It returns "" for the temporary folder in which Terragrunt reads a backend without its unit's code.
func (t *Tree) unitAt(dir, own string) string {
	within, downloaded := strings.CutPrefix(dir, filepath.Join(t.Dir(own), DownloadDir)+"/")
	if !downloaded {
		if unit := t.relative(dir); t.IsUnit(unit) {
			return unit
		}
		return ""
	}
	folder, _, _ := strings.Cut(within, "/")
	for _, unit := range append([]string{own}, t.look().units...) {
		if folder == t.place(unit) {
			return unit
		}
	}
	return ""
}
