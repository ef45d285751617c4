package terraform

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/berth-cd/berth/internal/provision/terraform/terragrunt"
	"github.com/berth-cd/berth/internal/provision/terraform/tfmodule"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/step"
)

// localModule is what a step applies. It is zero unless that is in the project's own files.
type localModule struct {
	files          source.Tree
	dir            string
	isUnit, isTree bool
}

func localModuleOf(project source.Tree, f fields) localModule {
	if f.ConfigFiles == nil || f.ConfigFiles.Store.Type != source.ProjectStore {
		return localModule{}
	}
	dir, _ := f.dir()
	return localModule{project, dir, f.ModuleConfig != nil, f.ModuleConfig != nil && f.ModuleConfig.TerragruntRunType == runAll}
}

func (m localModule) rules(tool string) []tfmodule.VersionRule {
	if m.files == nil {
		return nil
	}
	dirs := []string{m.dir}
	if m.isUnit {
		dirs = terragrunt.ModuleFolders(m.files, m.dir, m.isTree)
	}
	return tfmodule.VersionRules(m.files, dirs, isTofu(tool))
}

// need is one of the module's own if that has a required_version, since another may want another.
func (m localModule) need(name string) step.Need {
	tool := toolNamed(name)
	if len(m.rules(name)) == 0 {
		return tool.Need()
	}
	tool.Accept = func(ctx context.Context, env *step.Env, has string) error {
		if rule, broken := m.brokenRule(name, has); broken {
			return fmt.Errorf("%s has required_version %q, and %s is version %s; %s", rule.File, rule.Allowed, name, has, m.remedy(ctx, env, name))
		}
		return nil
	}
	need := tool.Need()
	need.Name += " for " + m.dir
	return need
}

// From this version, OpenTofu takes a required_version in a .tf file to be meant for Terraform.
var tofuOwnRules = version.Must(version.NewVersion("1.12"))

func (m localModule) brokenRule(tool, has string) (tfmodule.VersionRule, bool) {
	parsed, err := version.NewVersion(has)
	if err != nil {
		return tfmodule.VersionRule{}, false
	}
	for _, rule := range m.rules(tool) {
		isIgnored := isTofu(tool) && !parsed.LessThan(tofuOwnRules) && path.Ext(strings.TrimSuffix(rule.File, ".json")) == ".tf"
		if !isIgnored && !rule.Allowed.Check(parsed) {
			return rule, true
		}
	}
	return tfmodule.VersionRule{}, false
}

// remedy suggests the other tool, if that would do.
func (m localModule) remedy(ctx context.Context, env *step.Env, tool string) string {
	other := tofu
	if isTofu(tool) {
		other = terraform
	}
	if _, has, err := toolNamed(other).Version(ctx, env); err == nil && has != "" {
		if _, broken := m.brokenRule(other, has); !broken {
			return fmt.Sprintf("%s %s fits, so choose it with `binary: %[1]s` or BERTH_TF_BINARY", other, has)
		}
	}
	return fmt.Sprintf("install a version of %s or %s that fits, and choose it with the key binary or BERTH_TF_BINARY", tool, other)
}
