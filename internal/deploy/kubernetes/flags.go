package kubernetes

import (
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// applyKeys are the keys of every step that applies manifests.
type applyKeys struct {
	SkipDryRun bool `json:"skipDryRun,omitempty" doc:"Applies without the server-side dry run."`
	flagKeys
}

type flagKeys struct {
	CommandFlags []kubectlFlag `json:"commandFlags,omitempty" doc:"Flags for kubectl. Berth runs none, so it takes only those that ask for what it does anyway."`
}

type kubectlFlag struct {
	CommandType string `json:"commandType,omitempty" doc:"The command of kubectl, such as Apply."`
	Flag        string `json:"flag,omitempty" doc:"One or more flags."`
}

var impliedFlags = []string{"--server-side", "--force-conflicts", "--overwrite", "--validate", "--validate=strict", "--ignore-not-found", "--wait"}

// Validate refuses a flag that would make kubectl act otherwise than Berth does.
func (f *kubectlFlag) Validate(n *tree.Node, faults *diag.List) {
	if !step.Known(f.Flag) {
		return
	}
	for flag := range strings.FieldsSeq(f.Flag) {
		if !slices.Contains(impliedFlags, strings.TrimSuffix(flag, "=true")) {
			faults.Errorf(n.Where("flag"), diag.Unsupported, "Berth does not run kubectl, and does not support its flag %q; remove it, or run kubectl in a ShellScript", flag)
			return
		}
	}
}
