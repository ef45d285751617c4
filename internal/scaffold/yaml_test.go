package scaffold

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/tree"
)

var validSlug = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$`)

func staysText(t *testing.T, text string) {
	if !validSlug.MatchString(slug(text)) {
		t.Errorf("the slug of %q is %q", text, slug(text))
	}
	if !utf8.ValidString(text) {
		return
	}
	written := "block: " + Quote(text) + "\nflow: {a: " + Quote(text) + "}\npath: " + Path("a"+text+"z ") + "\n"
	var read struct {
		Block any
		Flow  map[string]any
		Path  string
	}
	if err := yaml.Unmarshal([]byte(written), &read); err != nil || read.Block != text || read.Flow["a"] != text {
		t.Fatalf("%q came back as %+v, %v", text, read, err)
	}
	if root := tree.Parse("f", []byte(written))[0].Root; root.Get("flow", "a").String() != text {
		t.Errorf("Berth reads %q as %q", text, root.Get("flow", "a").String())
	}
	var store source.Store
	store.Spec.Files = []string{read.Path}
	if name := "a" + text + "z "; canName(name) && !slices.Equal(store.Paths(), []string{source.CleanPath(name)}) {
		t.Errorf("a store reads %q as %q", name, store.Paths())
	}
}

func TestOddTextStaysText(t *testing.T) {
	parts := []string{"a", "No", "null", "1", ".", "./", "-", ": ", " #", `"`, "'", `\`, "\n", "\t", "\x00", "\x7f", "\u0085", "\u2028", "\ufeff", "é", "😀", "{", "]", ",", "*", "&", "~", "<+a>", " "}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var text string
		for range random.IntN(5) {
			text += parts[random.IntN(len(parts))]
		}
		staysText(t, text)
	}
}

func FuzzQuote(f *testing.F) {
	f.Add("a: b #c")
	f.Fuzz(staysText)
}
