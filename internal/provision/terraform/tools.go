package terraform

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/proc"
	"github.com/berth-cd/berth/internal/provision/terraform/terragrunt"
	"github.com/berth-cd/berth/internal/step"
)

// Berth has tried no Terragrunt before 0.67, and reads its flags and output by that version's.
var terragruntTool = step.Tool{Name: "terragrunt", Find: terragrunt.Find, Args: []string{"--version"}, Least: "0.67"}

func toolNamed(name string) step.Tool {
	// Terraform 1.4 brought `workspace select -or-create`. OpenTofu began at 1.6.
	least := "1.4"
	if name == tofu {
		least = "1.6"
	}
	return step.Tool{Name: name, Args: []string{"version"}, Least: least, Find: func() (string, error) {
		if err := checkTool(name); err != nil {
			return "", err
		}
		return proc.LookPath(name)
	}}
}

// Prerequisites returns the programs of the Terraform and Terragrunt steps.
func Prerequisites() step.Prerequisites {
	tools := []step.Tool{toolNamed(tofu), toolNamed(terraform), terragruntTool}
	tools[0].Find, tools[1].Find = nil, nil // No step has chosen them.
	return step.Prerequisites{Tools: tools, Of: neededTools}
}

func neededTools(ctx context.Context, env *step.Env, piece step.Piece) (needs []step.Need) {
	var shared common
	var f fields
	switch s := piece.Typed.(type) {
	case planSpec:
		shared, f = s.common, s.Configuration.fields
	case applySpec:
		// The step that planned has chosen.
		if shared, f = s.common, s.Configuration.Spec; s.Configuration.Type == inheritFromPlan {
			return nil
		}
	default:
		return nil
	}
	if step.Known(shared.Binary) {
		module := localModuleOf(piece.Project, f)
		needs = append(needs, module.need(likelyTool(ctx, env, module, shared, f)))
	}
	if slices.ContainsFunc(TerragruntSteps(), func(d step.Definition) bool { return d.Type == piece.Type }) {
		needs = append(needs, terragruntTool.Need(), step.Bash.Need())
	}
	return needs
}

// likelyTool is chooseTool short of a run, and so without the lock file of a module in Git.
func likelyTool(ctx context.Context, env *step.Env, module localModule, shared common, f fields) string {
	if asked := askedTool(shared.Binary); asked != "" {
		return asked
	}
	entries, _ := entriesNamed(ctx, env, cmp.Or(shared.ProvisionerIdentifier, env.Place.Origin("").Name()))
	for _, entry := range entries {
		if entry.Tool != "" && (!step.Known(f.Workspace) || entry.Key.Workspace == cmp.Or(f.Workspace, ledger.DefaultWorkspace)) {
			return entry.Tool
		}
	}
	var named []string
	if module.isUnit {
		named = terragrunt.NamedBinaries(module.files, module.dir, module.isTree)
	}
	return append(named, defaultTool(module.files, module.dir))[0]
}
