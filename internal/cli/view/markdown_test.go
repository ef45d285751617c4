package view

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/berth-cd/berth/internal/app"
	"github.com/berth-cd/berth/internal/ledger"
)

var codeElement = regexp.MustCompile(`(?s)<code[^>]*>.*?</code>`)

// checkStaysText renders a plan that has the text wherever a user's can be, as GitHub would.
func checkStaysText(t *testing.T, text string) {
	t.Helper()
	text += "MARK" + text + "MARK"
	var comment, page strings.Builder
	PlanMarkdown(&comment, app.Plan{Pipeline: text[:min(len(text), 128)], Steps: []app.PlanStep{
		{Path: text, Type: text, Status: app.Faulty, Reason: text},
		{Path: text, Type: "Apply", Status: app.Denied, Subjects: []app.PlanSubject{{
			Name: text, Diff: text, Pending: text, Denials: []string{text}, Warnings: []string{text},
			DestroysData: []string{text}, Changes: []ledger.Change{{Address: text, Action: ledger.Delete}},
		}}},
	}})
	if comment.Len() > 65536 {
		t.Fatalf("a text of %d bytes gave a comment of %d", len(text), comment.Len())
	}
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	if err := renderer.Convert([]byte(comment.String()), &page); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(page.String(), "<table>") || strings.Contains(codeElement.ReplaceAllString(page.String(), ""), "MARK") {
		t.Fatalf("%.200q became markup:\n%.3000s", text, comment.String())
	}
}

func TestUsersTextIsCodeInAComment(t *testing.T) {
	pieces := []string{"`", "```", "~~~", "|", `\`, "\n", "\n\n", "\r", " ", "    ", "</code>", "</details>", "<img src=x>", "@team", "# ", "  + ", "\x1b[31m", "\x00", "é"}
	random := rand.New(rand.NewPCG(1, 0))
	for range 1000 {
		var text strings.Builder
		for range random.IntN(8) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkStaysText(t, text.String())
	}
	checkStaysText(t, strings.Repeat("  + a long line of a plan\n", 10000))
}

func FuzzPlanMarkdown(f *testing.F) {
	f.Add("```\n</details>|@team")
	f.Fuzz(checkStaysText)
}
