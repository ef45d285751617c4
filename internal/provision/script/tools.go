package script

import (
	"context"
	"slices"

	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// Prerequisites returns the shell, for any piece that runs a script on this machine.
func Prerequisites() step.Prerequisites {
	return step.Prerequisites{Tools: []step.Tool{step.Bash}, Of: func(_ context.Context, _ *step.Env, piece step.Piece) []step.Need {
		if piece.Traits.Renders == "" && (piece.Spec.Get("onDelegate").String() == "false" || !hasScript(piece.Spec)) {
			return nil
		}
		return []step.Need{step.Bash.Need()}
	}}
}

// hasScript looks for a shell.Source, which all types have under one key.
func hasScript(n *tree.Node) bool {
	if n == nil {
		return false
	}
	script := n.Get("source", "spec")
	return script.Get("script") != nil || script.Get("file") != nil || slices.ContainsFunc(n.Items, hasScript) ||
		slices.ContainsFunc(n.Fields, func(f tree.Field) bool { return hasScript(f.Value) })
}
