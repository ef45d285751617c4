// Package shell runs users' Bash scripts for the steps that have one.
package shell

import (
	"context"
	"strings"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/proc"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// Source is a script: inline, or a file of the project.
type Source struct {
	At   diag.Pos `json:"-"`
	Type string   `json:"type" required:"true" enum:"Inline,Harness" unbuilt:"*" doc:"Inline takes spec.script, and Harness takes spec.file."`
	Spec struct {
		Script expr.Text `json:"script,omitempty" doc:"The text of the script."`
		File   string    `json:"file,omitempty" doc:"The script's path in the project."`
	} `json:"spec" required:"true" doc:"The script, or where it is."`
}

var project = source.Store{Type: source.ProjectStore}

// Validate checks that the spec has the key that the type calls for.
func (s *Source) Validate(n *tree.Node, faults *diag.List) {
	key := map[string]string{"Inline": "script", source.ProjectStore: "file"}[s.Type]
	if spec := n.Get("spec"); key != "" && !spec.Unknown && spec.Get(key) == nil {
		faults.Errorf(spec.At, diag.Required, "a source of type %s has no %s; add it", s.Type, key)
	}
}

// Check is CheckFile for a script that runs on this machine, which must have a Bash.
func (s Source) Check(c step.Checker, rendered bool) {
	if _, err := proc.LookPath("bash"); err != nil {
		c.Faults().Errorf(s.At, diag.Binary, "scripts need bash, which is not on the PATH; install it")
	}
	s.CheckFile(c, rendered)
}

// CheckFile checks that the script's file exists. With rendered, it also checks the file's
// expressions against what the step will see.
func (s Source) CheckFile(c step.Checker, rendered bool) {
	if s.Type != source.ProjectStore {
		return
	}
	files, _ := c.Open(project)
	if rendered {
		files.NeedRendered(s.At, source.CleanPath(s.Spec.File))
	} else {
		files.Need(s.At, source.CleanPath(s.Spec.File))
	}
}

// Written returns the text of a file, or of a deferred inline script, and the name to give it in messages.
func (s Source) Written(ctx context.Context, env *step.Env) (name, text string, err error) {
	if s.Type != source.ProjectStore {
		return "script", s.Spec.Script.String(), nil
	}
	files, err := env.Open(ctx, project)
	if err != nil {
		return "", "", err
	}
	name = source.CleanPath(s.Spec.File)
	content, err := files.ReadFile(name)
	return name, tree.CleanText(content), err
}

// CheckEnvironment checks that variables can be passed to a process, and that their secrets are set.
func CheckEnvironment(c step.Checker, variables []step.Variable) {
	step.CheckVariables(c, variables)
	for _, variable := range variables {
		if step.Known(variable.Name) && strings.ContainsAny(variable.Name, "= \t\n") {
			c.Faults().Errorf(variable.At, diag.Invalid, "%q cannot name an environment variable; use letters, digits and underscores", variable.Name)
		}
	}
}
