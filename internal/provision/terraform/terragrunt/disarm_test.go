package terragrunt

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const harmlessText = "note = \"run_cmd(x) and before_hook {\" # run_cmd(y)\n"

var armedParts = []string{
	"terraform {\n  source = run_cmd(\"a\")\n  before_hook \"a\" {\n    execute = [run_cmd(\"b\")]\n  }\n  error_hook \"b\" { execute = [] }\n}\n",
	"locals {\n  a = \"é${try(run_cmd (\"x\", run_cmd(\"y\")), 1)}\"\n  b = <<EOT\n${run_cmd(\"z\")}\nEOT\n}\n",
	"remote_state {\n  config = {\n    bucket = run_cmd(\"b\")\n  } # the end\n}\n",
	"remote_state { config = run_cmd(\"c\") }\n",
	"remote_state {\n  config = <<EOT\nx\nEOT\n}\n",
	"terraform {\r\n  after_hook \"a\" {\r\n  }\r\n}\r\n",
}

// requireDisarmed holds for any text: HCL stays HCL, with its lines in place, and runs nothing.
func requireDisarmed(t *testing.T, text string) []byte {
	t.Helper()
	harmless, _ := disarmHCL([]byte(text), true)
	if _, faults := hclsyntax.ParseConfig([]byte(text), "", hcl.InitialPos); faults.HasErrors() {
		return harmless
	}
	file, faults := hclsyntax.ParseConfig(harmless, "", hcl.InitialPos)
	if faults.HasErrors() || bytes.Count(harmless, []byte("\n")) != strings.Count(text, "\n") {
		t.Fatalf("%q became %q: %v", text, harmless, faults)
	}
	_ = hclsyntax.VisitAll(file.Body.(*hclsyntax.Body), func(node hclsyntax.Node) hcl.Diagnostics {
		call, isCall := node.(*hclsyntax.FunctionCallExpr)
		block, isBlock := node.(*hclsyntax.Block)
		if isCall && call.Name == "run_cmd" || isBlock && slices.Contains(hookBlocks, block.Type) {
			t.Errorf("%q is still armed", harmless)
		}
		return nil
	})
	return harmless
}

func TestDisarmRandomFiles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		parts := []string{harmlessText, armedParts[0]}
		for range random.IntN(5) {
			parts = append(parts, armedParts[random.IntN(len(armedParts))])
		}
		random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		harmless := string(requireDisarmed(t, []string{"", "\ufeff"}[random.IntN(2)]+strings.Join(parts, "")))
		if !strings.Contains(harmless, harmlessText) || !strings.Contains(harmless, RefusedCommand) {
			t.Fatalf("got %q", harmless)
		}
	}
}

func FuzzDisarm(f *testing.F) {
	for _, part := range armedParts {
		f.Add(part)
	}
	f.Fuzz(func(t *testing.T, text string) { requireDisarmed(t, text) })
}

func TestDisarmJSON(t *testing.T) {
	got, silenced := disarmJSON([]byte(`{"inputs": {"before_hook": "${run_cmd(\"x\")}"}, "terraform": [{"source": "m", "after_hook": {"a": {}}}]}`), true)
	if want := `{"inputs":{"before_hook":"${` + RefusedCommand + `(\"x\")}"},"terraform":[{"source":"m"}]}`; string(got) != want || !silenced {
		t.Errorf("got %s, %v", got, silenced)
	}
}
