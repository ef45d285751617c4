package rollout

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
)

const (
	logLines    = 20
	longestLine = 500
	// logTimeout is short, since a rollback or an abort is waiting.
	logTimeout = 3 * time.Second
)

// testimony is the end of a witness's log, as a paragraph to follow an error.
type testimony struct {
	witness
	text string
}

// hear reads the log of the tracker's witness, unless it has. It does so even after ctx has ended.
func (w *waiter) hear(ctx context.Context, t *tracker) {
	if t.witness == (witness{}) || t.witness == t.heard.witness {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logTimeout)
	defer cancel()
	t.heard.witness = t.witness
	lines, err := w.client.Log(ctx, cluster.LogQuery{
		Namespace: t.object.GetNamespace(), Pod: t.witness.pod, Container: t.witness.container, Previous: t.witness.previous, Lines: logLines,
	})
	if err != nil {
		w.logOnce("log of "+t.name, "Warning: cannot read %v", err)
	} else if len(lines) > 0 {
		t.heard.text = quote(t.witness, lines)
	}
}

func quote(from witness, lines []string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\nThe log of container %s of pod %s ends", from.container, from.pod)
	if from.previous {
		text.WriteString(", at its last exit")
	}
	text.WriteString(":")
	for _, line := range lines {
		// A line is never cut short, since part of a secret would escape masking.
		if line = printable(line); len(line) > longestLine {
			line = fmt.Sprintf("[a line of %d bytes]", len(line))
		}
		text.WriteString("\n  " + line)
	}
	return text.String()
}

// printable keeps what a container wrote from steering the terminal.
func printable(line string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' {
			return -1
		}
		return r
	}, ansi.Strip(line))
}
