package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/app"
	"github.com/berth-cd/berth/internal/cli/terminal"
	"github.com/berth-cd/berth/internal/flow"
	"github.com/berth-cd/berth/internal/ledger"
)

// note is a sentence about a plan, and how grave it is.
type note struct {
	colour terminal.Colour
	text   string
}

// Plan shows a preview of a run. What most needs reading comes last, where a terminal leaves it in sight.
func Plan(w io.Writer, plan app.Plan) {
	style := terminal.StyleOf(w)
	for _, s := range plan.Steps {
		fmt.Fprintf(w, "%s (%s): %s\n", style.Paint(terminal.Bold, s.Path), s.Type, style.Paint(terminal.Normal, verdictOf(s)))
		var body strings.Builder
		for _, m := range s.Target {
			body.WriteString(mapping(m) + "\n")
		}
		if s.Status == app.Faulty {
			body.WriteString(s.Reason + "\n")
		}
		for _, subject := range s.Subjects {
			if subject.Pending != "" {
				fmt.Fprintf(&body, "%s: %s\n", subject.Name, subject.Pending)
			}
			if subject.Diff != "" {
				body.WriteString(strings.Trim(subject.Diff, "\n") + "\n")
			}
		}
		if body.Len() == 0 {
			continue
		}
		for line := range strings.Lines(indent(body.String(), "  ")) {
			fmt.Fprint(w, style.Paint(diffColour(line), line))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w)
	Rollback(w, plan.Rollback)
	fmt.Fprintln(w)
	for _, n := range notesOf(plan) {
		fmt.Fprintln(w, style.Paint(n.colour, n.text))
	}
	fmt.Fprintln(w, style.Paint(terminal.Bold, "Plan of "+plan.Pipeline+": "+totalOf(plan)+". Nothing was changed."))
}

// diffColour also knows the lines of a unified diff, which have no space after their sign.
func diffColour(line string) terminal.Colour {
	switch {
	case strings.HasPrefix(line, "  +"):
		return terminal.Green
	case strings.HasPrefix(line, "  -"):
		return terminal.Red
	case strings.HasPrefix(line, "   "):
		return planColour(line)
	}
	return terminal.Normal
}

func mapping(m app.Mapping) string {
	text := m.Name + " = " + m.Value
	if m.Unknown {
		text += "(" + app.Unknown + ")"
	}
	if m.From != "" {
		text += ", from " + m.From
	}
	return text
}

func changesOf(s app.PlanStep) (changes []ledger.Change) {
	for _, subject := range s.Subjects {
		changes = append(changes, subject.Changes...)
	}
	return changes
}

func counts(changes []ledger.Change) string {
	add, change, destroy := ledger.Counts(changes)
	return fmt.Sprintf("%d to add, %d to change, %d to destroy", add, change, destroy)
}

// verdictOf sums up a step in a few words.
func verdictOf(s app.PlanStep) string {
	verdict := string(s.Status)
	switch s.Status {
	case app.Changes:
		verdict = counts(changesOf(s))
	case app.Denied:
		verdict = "denied by policy; " + counts(changesOf(s))
	case app.Undecided:
		if verdict = app.Unknown; s.Reason != "" {
			verdict += ", as " + s.Reason
		}
	case app.Unseen:
		verdict = "would run; it has no preview"
	case app.Faulty:
		verdict = "could not be previewed"
	case app.Unchanged:
		if verdict = "no changes"; s.Type == flow.InfrastructureType {
			verdict = "the target"
		} else if len(s.Subjects) == 0 {
			verdict = "nothing of its own to show"
		}
	}
	if s.Conditional && s.Status != app.PassedOver {
		verdict += "; under a condition that only the run can decide"
	}
	return verdict
}

func totalOf(plan app.Plan) string {
	var changes []ledger.Change
	tally := map[app.PlanStatus]int{}
	for _, s := range plan.Steps {
		if changes = append(changes, changesOf(s)...); s.Type != flow.InfrastructureType || s.Status == app.Faulty {
			tally[s.Status]++
		}
	}
	total := counts(changes)
	for _, part := range []struct {
		status app.PlanStatus
		words  string
	}{{app.Undecided, app.Unknown}, {app.Unseen, "with no preview"}, {app.Denied, "denied"}, {app.Faulty, "failed"}} {
		if tally[part.status] > 0 {
			total += "; " + count(tally[part.status], "step") + " " + part.words
		}
	}
	return total
}

// notesOf returns what a reader of a plan must not miss.
func notesOf(plan app.Plan) (notes []note) {
	add := func(colour terminal.Colour, format string, args ...any) {
		// A plan step and its apply may be judged by the same policy.
		if n := (note{colour, fmt.Sprintf(format, args...)}); !slices.Contains(notes, n) {
			notes = append(notes, n)
		}
	}
	for _, s := range plan.Steps {
		for _, subject := range s.Subjects {
			for _, denial := range subject.Denials {
				add(terminal.Red, "Denied: %s: %s", subject.Name, denial)
			}
			for _, address := range subject.DestroysData {
				add(terminal.Red, "Destroys data, and so cannot be undone: %s in %s", address, subject.Name)
			}
			for _, concern := range subject.Asks {
				add(terminal.Yellow, "Will wait for consent: %s", concern)
			}
			for _, warning := range subject.Warnings {
				add(terminal.Yellow, "Warning: %s: %s", subject.Name, warning)
			}
		}
	}
	return notes
}

// Rollback shows what a rollback would do.
func Rollback(w io.Writer, preview app.RollbackPreview) {
	style := terminal.StyleOf(w)
	fmt.Fprintln(w, style.Paint(terminal.Bold, "What a rollback would do:"))
	for line := range strings.Lines(indent(rollbackText(preview), "  ")) {
		colour := planColour(line)
		if strings.HasPrefix(strings.TrimSpace(line), "!") {
			colour = terminal.Red
		}
		fmt.Fprint(w, style.Paint(colour, line))
	}
}

var signs = map[ledger.Action]string{ledger.Create: "+", ledger.Update: "~", ledger.Replace: "-/+", ledger.Delete: "-"}

func rollbackText(preview app.RollbackPreview) string {
	var text strings.Builder
	for _, s := range preview.Steps {
		fmt.Fprintf(&text, "run %s (%s)\n", s.Path, s.Type)
	}
	if len(preview.Steps) == 0 {
		text.WriteString("Nothing: there are no rollback steps.\n")
	}
	for _, subject := range preview.Subjects {
		fmt.Fprintf(&text, "%s %s", subject.Kind, subject.Name)
		switch {
		case subject.Stays != "":
			fmt.Fprintf(&text, " stays changed: %s\n", subject.Stays)
		case subject.ReturnsTo != "":
			fmt.Fprintf(&text, " returns to the release of run %s\n", subject.ReturnsTo)
		default:
			text.WriteString(" has no earlier release, so only this run's changes are undone\n")
		}
		for _, c := range subject.Changes {
			action := string(c.Action)
			if c.Action == ledger.Keep {
				action = "move back"
			}
			fmt.Fprintf(&text, "  %s %s %s\n", cmp.Or(signs[c.Action], "~"), action, c.Address)
		}
		for _, concern := range subject.Asks {
			fmt.Fprintf(&text, "  ? asks first: %s\n", concern)
		}
		for _, concern := range subject.Stranded {
			fmt.Fprintf(&text, "  ! cannot be undone: %s\n", concern)
		}
	}
	return text.String()
}
