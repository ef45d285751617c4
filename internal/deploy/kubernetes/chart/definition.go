package chart

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"go.yaml.in/yaml/v3"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/source"
)

const (
	definitionFile = "Chart.yaml"
	ignoreFile     = ".helmignore"
	// ValuesFile has a chart's default values.
	ValuesFile = "values.yaml"
)

// Definition is what a chart says of itself.
type Definition struct {
	Name, Version, Type string
	Dependencies        []struct{ Name, Repository string }
}

// ReadDefinition reads that of the chart in a folder. A fault in a file is a *manifest.Fault.
func ReadDefinition(files source.Tree, folder string) (Definition, error) {
	var d Definition
	// Charts of the first format list their dependencies in a file of its own.
	for _, base := range []string{"requirements.yaml", definitionFile} {
		name := path.Join(folder, base)
		content, err := files.ReadFile(name)
		switch {
		case err != nil && base != definitionFile:
		case err != nil:
			return d, fmt.Errorf("there is no %s in %q; name the chart's own folder", definitionFile, folder)
		default:
			if err := yaml.Unmarshal(content, &d); err != nil {
				return d, faultAt(name, yamlPlace, err)
			}
		}
	}
	if d.Name == "" || d.Version == "" {
		return d, &manifest.Fault{At: diag.Pos{File: path.Join(folder, definitionFile), Line: 1}, Cause: "a chart needs a name and a version; add them"}
	}
	return d, nil
}

var (
	yamlPlace     = regexp.MustCompile(`line (\d+): (.*)`)
	templatePlace = regexp.MustCompile(`^template: t:(\d+): (.*)`)
)

func faultAt(file string, place *regexp.Regexp, err error) *manifest.Fault {
	fault := &manifest.Fault{At: diag.Pos{File: file, Line: 1}, Cause: err.Error()}
	if found := place.FindStringSubmatch(err.Error()); found != nil {
		fault.At.Line, _ = strconv.Atoi(found[1])
		fault.Cause = found[2]
	}
	fault.Cause = "Helm cannot read this: " + fault.Cause + "; check the brackets, quotes and indentation near this line"
	return fault
}

// Folders returns a chart's folder, and those of the charts in the same store that Helm must pack into it.
func Folders(files source.Tree, folder string) ([]string, error) {
	folders := []string{folder}
	for i := 0; i < len(folders); i++ {
		d, err := ReadDefinition(files, folders[i])
		if err != nil {
			return nil, err
		}
		if d.isComplete(files, folders[i]) {
			continue
		}
		for _, dependency := range d.Dependencies {
			relative, isLocal := strings.CutPrefix(dependency.Repository, "file://")
			other := path.Join(folders[i], relative)
			if _, err := files.IsDir(other); isLocal && (path.IsAbs(relative) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, source.ErrOutside)) {
				return nil, &manifest.Fault{
					At:    diag.Pos{File: path.Join(folders[i], definitionFile), Line: 1},
					Cause: fmt.Sprintf("the dependency %s is at %s, which is not in the same store; correct the path, or put the chart in charts/", dependency.Name, dependency.Repository),
				}
			}
			if isLocal && !slices.Contains(folders, other) {
				folders = append(folders, other)
			}
		}
	}
	return folders, nil
}

// isComplete reports whether the folder charts/ has each dependency, packed or not.
func (d Definition) isComplete(files source.Tree, folder string) bool {
	names, _ := files.List(path.Join(folder, "charts"))
	for _, dependency := range d.Dependencies {
		archive := regexp.MustCompile(`^` + regexp.QuoteMeta(dependency.Name) + `(-v?\d.*)?\.tgz$`)
		if !slices.ContainsFunc(names, func(name string) bool {
			unpacked, _ := ReadDefinition(files, path.Join(folder, "charts", name))
			return unpacked.Name == dependency.Name || archive.MatchString(name)
		}) {
			return false
		}
	}
	return true
}

// CheckTemplates returns the faults of syntax in a chart's own templates.
func CheckTemplates(files source.Tree, folder string) []*manifest.Fault {
	var faults []*manifest.Fault
	names, _ := source.Files(files, path.Join(folder, "templates"))
	rules, _ := files.ReadFile(path.Join(folder, ignoreFile))
	for _, name := range names {
		content, err := files.ReadFile(name)
		if err != nil || mayBeIgnored(strings.TrimPrefix(name, folder+"/"), strings.Fields(string(rules))) {
			continue
		}
		t := parse.New("t")
		t.Mode = parse.SkipFuncCheck
		if _, err := t.Parse(string(content), "", "", map[string]*parse.Tree{}); err != nil {
			faults = append(faults, faultAt(name, templatePlace, err))
		}
	}
	return faults
}

// mayBeIgnored errs towards yes, since Helm itself reports what is missed here.
func mayBeIgnored(name string, rules []string) bool {
	for ; name != "."; name = path.Dir(name) {
		for _, rule := range append(rules, ".?*") {
			whole, _ := path.Match(strings.Trim(rule, "/"), name)
			base, _ := path.Match(strings.Trim(rule, "/"), path.Base(name))
			if whole || base {
				return true
			}
		}
	}
	return false
}
