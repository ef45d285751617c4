package tfmodule

import (
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/berth-cd/berth/internal/source"
)

// VersionRule is a required_version.
type VersionRule struct {
	File    string
	Allowed version.Constraints
}

// VersionRules returns those of the modules in some folders, and of all that they call by path. It
// passes over what it cannot read, which is for the tool to report.
func VersionRules(files source.Tree, dirs []string, tofu bool) (rules []VersionRule) {
	dirs = slices.Clone(dirs)
	for i := 0; i < len(dirs); i++ {
		rules = append(rules, ownVersionRules(files, dirs[i], tofu)...)
		module, _ := Read(files, dirs[i], tofu)
		for _, call := range module.LocalCalls {
			if called := path.Join(dirs[i], call); !slices.Contains(dirs, called) {
				dirs = append(dirs, called)
			}
		}
	}
	return rules
}

func ownVersionRules(files source.Tree, dir string, tofu bool) (rules []VersionRule) {
	names, _ := files.List(dir)
	for _, name := range configFiles(names, tofu) {
		file := path.Join(dir, name)
		content, _ := files.ReadFile(file)
		body, _ := parse(file, content)
		var own []VersionRule
		for _, settings := range blocks(body, "terraform", 0) {
			text, _ := Literal(attribute(settings.Body, "required_version"))
			if allowed, err := version.NewConstraint(text); err == nil {
				own = append(own, VersionRule{file, allowed})
			}
		}
		if len(own) > 0 && (strings.HasPrefix(name, "override.") || strings.Contains(name, "_override.")) {
			rules = nil
		}
		rules = append(rules, own...)
	}
	return rules
}
