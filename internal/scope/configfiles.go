package scope

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/spec"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// Opener returns the files of a store, or nil if they cannot be had and it has said why, if it must.
type Opener func(source.Store) source.Tree

// maxConfigFile bounds what is held in memory, and kept with each release.
const maxConfigFile = 16 << 20

// perHost are the names whose values may differ between the copies of a step.
var perHost = []string{"instance", "repeat", "strategy", "step", "steps", "stepGroup"}

// ConfigFiles returns all files of the service's configFiles. Their expressions must have values, however
// lenient the step is, and the rest of their bytes stay as they are.
func (r Resolver) ConfigFiles(open Opener) (files []step.ConfigFile) {
	if r.Stage.Service == nil {
		return nil
	}
	for _, declared := range r.Stage.Service.ConfigFiles {
		written := declared.Store.Get("spec")
		if inline := written.Get("content"); inline != nil {
			files = append(files, r.configFile(declared.Identifier, inline))
			continue
		}
		var refs []string
		tree.Decode(r.Resolve(written.Get("secretFiles")), "secretFiles", &refs, r.Faults)
		for _, ref := range slices.DeleteFunc(refs, expr.Contains) {
			if _, err := r.Secret(ref); err != nil {
				r.Faults.Errorf(written.Where("secretFiles"), diag.Secret, "%v", err)
			}
			files = append(files, step.ConfigFile{Path: ref[strings.LastIndex(ref, ".")+1:], Text: expr.Text{{Secret: ref}}})
		}
		if written.Get("secretFiles").IsEmpty() || !written.Get("files").IsEmpty() {
			files = append(files, r.storedFiles(declared, open)...)
		}
	}
	return files
}

func (r Resolver) storedFiles(declared spec.ConfigFile, open Opener) (files []step.ConfigFile) {
	written, start := declared.Store, len(*r.Faults)
	if written.Get("spec", "secretFiles") != nil {
		written = written.Clone().Set("spec", written.Get("spec").Without("secretFiles"))
	}
	var store source.Store
	resolved := r.Resolve(written)
	if tree.Decode(resolved, "the config file's store", &store, r.Faults); (*r.Faults)[start:].HasErrors() || resolved.HasUnknown() {
		return nil
	}
	content := open(store)
	if content == nil {
		return nil
	}
	for _, named := range store.Paths() {
		paths, err := source.Files(content, named)
		for _, path := range paths {
			var raw []byte
			if raw, err = content.ReadFile(path); err != nil {
				break
			}
			if len(raw) > maxConfigFile {
				err = fmt.Errorf("%s is larger than the limit of %d MiB; deploy it as an artifact", path, maxConfigFile>>20)
				break
			}
			if utf8.Valid(raw) && expr.Contains(string(raw)) {
				files = append(files, r.configFile(path, tree.NewFileText(path, string(raw))))
			} else {
				files = append(files, step.ConfigFile{Path: path, Raw: raw})
			}
		}
		if err != nil {
			r.Faults.Errorf(store.At, diag.File, "the config file %s: %v", declared.Identifier, err)
		}
	}
	return files
}

func (r Resolver) configFile(path string, written *tree.Node) step.ConfigFile {
	file, hide := step.ConfigFile{Path: path}, r.Hide
	root := r.evaluator(r.vantage(), false).Root.(rootObject)
	r.Names = map[string]any{}
	for _, name := range perHost {
		if value := root.object[name]; value != nil {
			r.Names[name] = expr.Computed(func(*expr.Evaluator) (any, error) {
				file.PerHost = true
				return value(), nil
			})
		}
	}
	r.Hide = func(value string) {
		if file.Hidden = append(file.Hidden, value); hide != nil {
			hide(value)
		}
	}
	file.Text = r.Resolve(written).Rendered().References()
	file.Hidden = slices.DeleteFunc(file.Hidden, func(value string) bool { return !strings.Contains(file.Text.String(), value) })
	return file
}
