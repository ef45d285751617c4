package helm

import (
	"strings"
	"testing"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

func TestEditsCanBeTakenBack(t *testing.T) {
	document := func(name string) string {
		return "---\n# Source: web/templates/" + name + ".yaml\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata:\n  text: |\n    ---\n\n    end\n"
	}
	whole := document("a") + document("b") + strings.TrimSuffix(document("c"), "\n")
	lent := &member{document: 4, text: document("x")}
	for want, c := range map[string]struct{ spared, lent members }{
		"abc":  {},
		"b":    {spared: members{{document: 0}, {document: 2}}},
		"":     {spared: members{{document: 0}, {document: 1}, {document: 2}}},
		"abcx": {lent: members{lent, lent}},
		"abx":  {members{{document: 2}}, members{lent}},
	} {
		text := edited(whole, c.spared, c.lent)
		objects, err := manifest.Parse("manifest", text)
		got := ""
		for _, o := range objects {
			got += o.GetName()
		}
		if got != want || err != nil {
			t.Errorf("Helm would see %q, %v; want %q", got, err, want)
		}
		if unedited(text) != whole || edited(text, c.spared, c.lent) != text {
			t.Errorf("the edit to %q cannot be taken back, or repeated:\n%s", want, text)
		}
	}
}
