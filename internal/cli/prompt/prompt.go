// Package prompt asks a person at a terminal for values, a line at a time.
package prompt

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-cd/berth/internal/cli/terminal"
)

// Field is a value to ask for.
type Field struct {
	Label string
	// Hint says what to type.
	Hint     string
	Default  string
	Required bool
	// Choices are listed to pick from: one, or with Many, several.
	Choices []string
	Many    bool
	// Check, if set, says what is wrong with a value.
	Check func(value string) error
}

// Prompter asks on one terminal.
type Prompter struct {
	in, out *os.File
	style   terminal.Style
}

// New returns a Prompter, and whether there is a person to ask: both streams must be terminals.
func New(in, out *os.File) (Prompter, bool) {
	return Prompter{in, out, terminal.StyleOf(out)}, terminal.Attended(in) && terminal.Attended(out)
}

// Ask asks until it gets a valid value. What was typed before the question showed is no answer to it.
// It fails when ctx or the input ends.
func (p Prompter) Ask(ctx context.Context, field Field) (string, error) {
	for {
		if err := terminal.DiscardInput(p.in); err != nil {
			return "", err
		}
		fmt.Fprint(p.out, field.question(p.style))
		typed, err := terminal.ReadLine(ctx, p.in)
		if err != nil {
			fmt.Fprintln(p.out)
			return "", err
		}
		value, err := field.parse(typed)
		if err == nil {
			return value, nil
		}
		fmt.Fprintln(p.out, p.style.Paint(terminal.Red, "  "+err.Error()))
	}
}

func (f Field) question(style terminal.Style) string {
	text := style.Paint(terminal.Cyan, "? ") + style.Paint(terminal.Bold, f.Label)
	if len(f.Choices) > 0 {
		numbered := f.numbered()
		for i, choice := range f.Choices {
			bullet := "-"
			if numbered {
				bullet = strconv.Itoa(i+1) + ")"
			}
			text += "\n  " + bullet + " " + style.Paint(terminal.Normal, choice)
		}
		if f.Many {
			text += "\n  Choose any, with commas"
		} else {
			text += "\n  Choose one"
		}
	}
	if f.Hint != "" {
		text += style.Paint(terminal.Faint, " ("+f.Hint+")")
	}
	if f.Default != "" {
		text += style.Paint(terminal.Normal, " ["+f.Default+"]")
	}
	return text + ": "
}

// numbered reports whether a choice may be picked by its number, which is ambiguous if any is a number.
func (f Field) numbered() bool {
	return !slices.ContainsFunc(f.Choices, func(choice string) bool {
		_, err := strconv.Atoi(choice)
		return err == nil
	})
}

func (f Field) parse(typed string) (string, error) {
	picks := []string{typed}
	if f.Many {
		picks = strings.Split(typed, ",")
	}
	for i, pick := range picks {
		picks[i] = strings.TrimSpace(pick)
		if n, err := strconv.Atoi(picks[i]); err == nil && n >= 1 && n <= len(f.Choices) && f.numbered() {
			picks[i] = f.Choices[n-1]
		}
	}
	value := cmp.Or(strings.Join(picks, ","), f.Default)
	if value == "" && f.Required {
		return "", fmt.Errorf("%s needs a value", f.Label)
	}
	if f.Check == nil {
		return value, nil
	}
	return value, f.Check(value)
}
