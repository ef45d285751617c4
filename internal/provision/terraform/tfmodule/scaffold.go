package tfmodule

import (
	"path"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/source"
)

// Required returns the variables of the module in a folder that have no default, and that no file
// which the tool reads unasked sets. It passes over a file that it cannot read.
func Required(files source.Tree, dir string) (required []string) {
	names, _ := files.List(dir)
	settled := map[string]bool{}
	for _, name := range configFiles(names, true) {
		content, _ := files.ReadFile(path.Join(dir, name))
		body, _ := parse(name, content)
		for _, variable := range blocks(body, "variable", 1) {
			name := variable.Labels[0]
			if settled[name] = settled[name] || attribute(variable.Body, "default") != nil; !slices.Contains(required, name) {
				required = append(required, name)
			}
		}
	}
	for _, name := range names {
		if bare := strings.TrimSuffix(name, ".json"); bare == "terraform.tfvars" || strings.HasSuffix(bare, ".auto.tfvars") {
			content, _ := files.ReadFile(path.Join(dir, name))
			settings, _ := Settings(name, content)
			for name := range settings {
				settled[name] = true
			}
		}
	}
	return slices.DeleteFunc(required, func(name string) bool { return settled[name] })
}

// IsModule reports whether any of a folder's files is configuration.
func IsModule(names []string) bool { return len(configFiles(names, true)) > 0 }
