package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/berth-cd/berth/internal/app"
	"github.com/berth-cd/berth/internal/cli/terminal"
)

// NewProject says what was written, and what to type next.
func NewProject(w io.Writer, created app.NewProject, next []string) {
	style := terminal.StyleOf(w)
	for _, note := range created.Notes {
		fmt.Fprintln(w, style.Paint(terminal.Normal, note))
	}
	if len(created.Notes) > 0 {
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "Wrote:\n%s\nNext:\n%s", indent(strings.Join(created.Files, "\n"), "  "), style.Paint(terminal.Bold, indent(strings.Join(next, "\n"), "  ")))
}
