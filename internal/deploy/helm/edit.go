package helm

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/chart"
)

// Helm deletes whatever the latest revision's manifest has and the next lacks, and no flag spares an
// object. So for the length of a rollback, Berth edits that manifest, in a way that it can always take back.
// It does the same to the manifest that Helm goes back to, where a replica count must stay as it is.
const (
	// sparedPrefix turns the lines of a document into comments.
	sparedPrefix = "#berth-spared:"
	// lentMarker comes before documents that were added.
	lentMarker = "\n#berth-lent\n"
)

// edited returns a manifest without the documents of some members, and with those of others.
func edited(text string, spared, lent members) string {
	var out strings.Builder
	for i, d := range chart.Split(unedited(text)) {
		if !spared.isIn(i) {
			out.WriteString(d.Text)
			continue
		}
		for line := range strings.Lines(d.Text) {
			out.WriteString(sparedPrefix + line)
		}
	}
	for i, m := range lent {
		if !lent[:i].isIn(m.document) {
			out.WriteString(lentMarker + m.text)
		}
	}
	return out.String()
}

// restated returns a manifest in which some of its members, of all that it has, are as they now are in memory.
func restated(text string, all, changed members) (string, error) {
	var lent members
	for _, m := range all {
		if !changed.isIn(m.document) {
			continue
		}
		form, err := json.Marshal(m.Object.Object)
		if err != nil {
			return "", err
		}
		// Each object of a list becomes a document of its own.
		lent = append(lent, &member{document: len(lent), text: "---\n" + string(form) + "\n"})
	}
	return edited(text, changed, lent), nil
}

func unedited(text string) string {
	own, _, _ := strings.Cut(text, lentMarker)
	return strings.ReplaceAll("\n"+own, "\n"+sparedPrefix, "\n")[1:]
}

func (all members) isIn(document int) bool {
	return slices.ContainsFunc(all, func(m *member) bool { return m.document == document })
}

func (r *release) setManifest(ctx context.Context, v *revision, text string) error {
	if text == v.Manifest {
		return nil
	}
	v.Manifest = text
	return rewrite(ctx, r.Client, v)
}
