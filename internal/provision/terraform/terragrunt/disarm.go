package terragrunt

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/berth-cd/berth/internal/step"
)

// RefusedCommand takes the place of run_cmd. No function has that name, so Terragrunt fails where it would run a command.
const RefusedCommand = "run_cmd_is_refused_here"

// withoutBootstrap keeps Terragrunt from making or changing a backend's bucket.
var withoutBootstrap = []string{
	"TG_BACKEND_BOOTSTRAP=false", "TG_DISABLE_BUCKET_UPDATE=true",
	"TERRAGRUNT_DISABLE_BUCKET_UPDATE=true", "TERRAGRUNT_FAIL_ON_STATE_BUCKET_CREATION=true",
}

// A classic Terragrunt makes the lock table whatever its options say. What takes no lock needs none.
const (
	beforeBackendConfig = "{ for name, setting in ("
	afterBackendConfig  = `) : name => setting if !contains(["dynamodb_table", "lock_table"], name) }`
)

var (
	hookBlocks = []string{"before_hook", "after_hook", "error_hook"}
	mayBeArmed = regexp.MustCompile(`_hook|run_cmd|remote_state`)
	jsonRunCmd = regexp.MustCompile(`\brun_cmd(\s*\()`)
)

// Disarm rewrites the working copy for work that must change nothing, since Terragrunt has no option
// for that. It takes out the hooks and, with commands, makes run_cmd fail.
func (t *Tree) Disarm(commands bool) error {
	return filepath.WalkDir(t.Root, func(file string, entry fs.DirEntry, err error) error {
		// An included file may have any name.
		if err != nil || !entry.Type().IsRegular() || slices.Contains([]string{".tf", ".tofu"}, path.Ext(strings.TrimSuffix(file, ".json"))) {
			return err
		}
		content, err := os.ReadFile(file)
		if err != nil || !mayBeArmed.Match(content) {
			return err
		}
		disarm := disarmHCL
		if strings.HasSuffix(file, ".hcl.json") {
			disarm = disarmJSON
		}
		harmless, silenced := disarm(content, commands)
		if silenced {
			t.silenced = append(t.silenced, t.relative(file))
		}
		if bytes.Equal(harmless, content) {
			return nil
		}
		// The file may be read-only.
		if err := os.Remove(file); err != nil {
			return err
		}
		return os.WriteFile(file, harmless, 0o600)
	})
}

// Silenced returns the files in which Disarm has stopped something that the unit may have run.
func (t *Tree) Silenced(unit string) []string {
	return slices.DeleteFunc(slices.Clone(t.silenced), func(file string) bool {
		return strings.TrimSuffix(path.Base(file), ".json") == ConfigFile && !Within(path.Dir(file), unit)
	})
}

type edit struct {
	from, to int
	text     string
}

// disarmHCL keeps every line at its number, for Terragrunt's messages. It leaves what is not HCL alone.
func disarmHCL(content []byte, commands bool) (harmless []byte, silenced bool) {
	file, faults := hclsyntax.ParseConfig(content, "", hcl.InitialPos)
	if faults.HasErrors() {
		return content, false
	}
	var edits []edit
	_ = hclsyntax.VisitAll(file.Body.(*hclsyntax.Body), func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.FunctionCallExpr:
			if commands && node.Name == "run_cmd" {
				edits, silenced = append(edits, edit{node.NameRange.Start.Byte, node.NameRange.End.Byte, RefusedCommand}), true
			}
		case *hclsyntax.Block:
			if whole := node.Range(); slices.Contains(hookBlocks, node.Type) {
				edits, silenced = append(edits, edit{whole.Start.Byte, whole.End.Byte, strings.Repeat("\n", bytes.Count(whole.SliceBytes(content), []byte("\n")))}), true
			}
			if config := node.Body.Attributes["config"]; node.Type == "remote_state" && config != nil && !isHeredoc(config, content) {
				start, end := config.EqualsRange.End.Byte, config.SrcRange.End.Byte
				edits = append(edits, edit{start, start, beforeBackendConfig}, edit{end, end, afterBackendConfig})
			}
		}
		return nil
	})
	slices.SortStableFunc(edits, func(a, b edit) int { return a.from - b.from })
	done := 0
	for _, e := range edits {
		// One that starts earlier is within a hook that has gone.
		if e.from >= done {
			harmless, done = append(append(harmless, content[done:e.from]...), e.text...), e.to
		}
	}
	return append(harmless, content[done:]...), silenced
}

// isHeredoc is true of a value that nothing may follow on its line, and that is no backend's configuration anyway.
func isHeredoc(setting *hclsyntax.Attribute, content []byte) bool {
	return bytes.HasPrefix(setting.Expr.Range().SliceBytes(content), []byte("<<"))
}

func disarmJSON(content []byte, commands bool) (harmless []byte, silenced bool) {
	var config map[string]any
	if step.Unmarshal(content, &config) != nil {
		return content, false
	}
	silenced = dropKeys(config["terraform"], hookBlocks)
	dropKeys(config["remote_state"], []string{"dynamodb_table", "lock_table"})
	harmless, _ = json.Marshal(config) // It came from JSON.
	if commands && jsonRunCmd.Match(harmless) {
		return jsonRunCmd.ReplaceAll(harmless, []byte(RefusedCommand+"$1")), true
	}
	return harmless, silenced
}

func dropKeys(value any, names []string) (dropped bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			dropped = dropKeys(item, names) || dropped
		}
	case map[string]any:
		for name, field := range value {
			if slices.Contains(names, name) {
				delete(value, name)
				dropped = true
			}
			dropped = dropKeys(field, names) || dropped
		}
	}
	return dropped
}
