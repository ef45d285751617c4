package view

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/berth-cd/berth/internal/app"
	"github.com/berth-cd/berth/internal/cli/terminal"
)

// maxComment is a little under what GitHub takes in one comment.
const maxComment = 60_000

// PlanMarkdown shows a plan as a comment on a pull request. All text that is not Berth's own is code, so
// none of it is markup, and it mentions nobody.
func PlanMarkdown(w io.Writer, plan app.Plan) {
	var head strings.Builder
	fmt.Fprintf(&head, "## Plan of %s\n\n**%s**\n\n", code(plan.Pipeline), totalOf(plan))
	if notes := notesOf(plan); len(notes) > 0 {
		var lines strings.Builder
		for _, n := range notes {
			sign := "!"
			if n.colour == terminal.Red {
				sign = "-"
			}
			lines.WriteString(indent(n.text, sign+" "))
		}
		head.WriteString(block("diff", shortened(lines.String(), maxComment/4)))
	}

	var table strings.Builder
	var folds []fold
	for _, s := range plan.Steps {
		fmt.Fprintf(&table, "| %s | %s | %s |\n", cell(s.Path), cell(s.Type), cell(verdictOf(s)))
		var target strings.Builder
		for _, m := range s.Target {
			target.WriteString(mapping(m) + "\n")
		}
		if s.Status == app.Faulty {
			target.WriteString(s.Reason)
		}
		if target.Len() > 0 {
			folds = append(folds, fold{s.Path, "text", target.String(), true})
		}
		for _, subject := range s.Subjects {
			if text := strings.Trim(subject.Pending+"\n"+subject.Diff, "\n"); text != "" {
				folds = append(folds, fold{s.Path + ": " + subject.Name, "diff", signsFirst(text), false})
			}
		}
	}
	fmt.Fprintf(&head, "| Step | Type | Plan |\n|---|---|---|\n%s\n", shortened(table.String(), maxComment/4))
	folds = append(folds, fold{"What a rollback would do", "text", rollbackText(plan.Rollback), true})

	room := maxComment - head.Len()
	for i, f := range folds {
		// What a short one leaves of its share goes to those after it.
		written := f.markdown(room / (len(folds) - i))
		if room -= len(written); room < 0 {
			head.WriteString(cutNote)
			break
		}
		head.WriteString(written)
	}
	fmt.Fprint(w, head.String())
}

// fold is a section that a reader opens.
type fold struct {
	title, language, text string
	open                  bool
}

func (f fold) markdown(room int) string {
	const frame = 100
	tag, title := "<details>", htmlText(f.title)
	if f.open {
		tag = "<details open>"
	}
	return fmt.Sprintf("%s<summary><code>%s</code></summary>\n\n%s</details>\n\n", tag, title, block(f.language, shortened(f.text, room-frame-len(title))))
}

const cutNote = "… cut to fit a comment; `berth plan` shows all.\n"

// shortened cuts a text at the end of a line.
func shortened(text string, room int) string {
	if len(text) <= room {
		return text
	}
	kept := text[:max(room-len(cutNote), 0)]
	return kept[:strings.LastIndexByte(kept, '\n')+1] + cutNote
}

var (
	indentedSign = regexp.MustCompile(`(?m)^( +)([-+~]) `)
	backticks    = regexp.MustCompile("`+")
)

// signsFirst moves the signs of a provisioner's plan to the start of their lines, where a diff has them.
func signsFirst(text string) string {
	if strings.Contains(text, "\n@@ ") {
		return text
	}
	return indentedSign.ReplaceAllStringFunc(text, func(match string) string {
		sign := strings.TrimSpace(match)
		return strings.Replace(sign, "~", "!", 1) + strings.Repeat(" ", len(match)-1)
	})
}

// fence is longer than any run of backticks in a text.
func fence(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

func block(language, text string) string {
	return fmt.Sprintf("%[1]s%[2]s\n%[3]s\n%[1]s\n\n", fence(text, 3), language, strings.TrimRight(text, "\n"))
}

func code(text string) string {
	text = terminal.Clean(strings.ReplaceAll(text, "\n", " "))
	return fmt.Sprintf("%[1]s %[2]s %[1]s", fence(text, 1), text)
}

func cell(text string) string { return strings.ReplaceAll(code(text), "|", `\|`) }

func htmlText(text string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(terminal.Clean(strings.ReplaceAll(text, "\n", " ")))
}
