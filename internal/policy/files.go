package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/tree"
)

// maxFileSize limits a Rego or data file.
const maxFileSize = 8 << 20

var dataExtensions = []string{".json", ".yaml", ".yml"}

// sources are the files that a list of paths stands for.
type sources struct {
	rego map[string]string
	data []dataFile
}

func collect(files source.Tree, paths []string, at diag.Pos, faults *diag.List) sources {
	found := sources{rego: map[string]string{}}
	for _, written := range paths {
		if strings.TrimSpace(written) == "" {
			faults.Errorf(at, diag.Invalid, "an entry of policies is empty; name a file or a folder of the project")
			continue
		}
		top := source.CleanPath(written)
		names, err := source.Files(files, top)
		if err != nil {
			faults.Errorf(at, diag.File, "reading the policies in %s: %v", top, err)
			continue
		}
		names = slices.DeleteFunc(names, func(name string) bool { return !isRead(top, name) })
		if len(names) == 0 {
			faults.Errorf(at, diag.File, "%s has no policy; name a .rego file, a JSON or YAML file of data, or a folder that has some", top)
		}
		for _, name := range names {
			found.add(files, top, name, faults)
		}
	}
	if len(found.rego) == 0 && !faults.HasErrors() {
		faults.Errorf(at, diag.File, "policies names no .rego file; add one, or the folder that has it")
	}
	return found
}

// isRead passes over a folder's tests and hidden files.
func isRead(top, name string) bool {
	if name != top && (strings.HasSuffix(name, "_test.rego") || strings.Contains("/"+strings.TrimPrefix(name, top+"/"), "/.")) {
		return false
	}
	return path.Ext(name) == ".rego" || slices.Contains(dataExtensions, path.Ext(name))
}

func (s *sources) add(files source.Tree, top, name string, faults *diag.List) {
	read := func() (string, bool) {
		content, err := files.ReadFile(name)
		switch at := (diag.Pos{File: name}); {
		case err != nil:
			faults.Errorf(at, diag.File, "%v", err)
		case len(content) > maxFileSize:
			faults.Errorf(at, diag.Limit, "a file of policies or their data may have at most %d MiB; split it", maxFileSize>>20)
		default:
			return tree.CleanText(content), true
		}
		return "", false
	}
	if path.Ext(name) != ".rego" {
		file := dataFile{name: name, read: read}
		if folder := path.Dir(strings.TrimPrefix(name, top+"/")); name != top && folder != "." {
			file.under = strings.Split(folder, "/")
		}
		s.data = append(s.data, file)
	} else if text, ok := read(); ok {
		s.rego[name] = text
	}
}
