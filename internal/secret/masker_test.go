package secret

import (
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

func maskerOf(secrets ...string) *Masker {
	m := new(Masker)
	for _, s := range secrets {
		m.Add(s)
	}
	return m
}

func randomText(r *rand.Rand, alphabet string, n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(text)
}

func wrapText(text string, width int, lineBreak string) string {
	var lines []string
	for line := range slices.Chunk([]byte(text), width) {
		lines = append(lines, string(line))
	}
	return strings.Join(lines, lineBreak)
}

func TestMask(t *testing.T) {
	const (
		lines  = "first-line-1\nsecond-line-2\nthird-line-3\n"
		object = `{"pw":"a\"b<c-12345678","on":"true","n":"x","deep":["{\"k\":\"inner-value\"}"]}`
	)
	// In want, # stands for the mask.
	for _, c := range []struct{ name, secret, text, want string }{
		{"plain", "hunter22", "a hunter22 b hunter22", "a # b #"},
		{"prefix only", "hunter22", "hunter2", "hunter2"},
		{"adjacent", "hunter22", "hunter22hunter22", "##"},
		{"overlapping itself", "abab", "xabababx", "x#x"},
		{"trimmed", " hunter22\n", "is hunter22\n", "is #\n"},
		{"lines whole", lines, lines, "#\n"},
		{"lines indented", lines, "  first-line-1\n  third-line-3\n", "  #\n  #\n"},
		{"lines with CRLF", lines, "first-line-1\r\nsecond-line-2\r\n", "#\r\n#\r\n"},
		{"lines stored with CRLF", "first-line-1\r\nsecond-line-2", "first-line-1\n", "#\n"},
		{"lines in JSON", lines, `"first-line-1\nsecond-line-2\nthird-line-3\n"`, `"#"`},
		{"bare keys", "apiVersion: v1\nusers:\n- user:\n    token: abcdef", "apiVersion: v1\nusers:\n token: abcdef", "apiVersion: v1\nusers:\n #"},
		{"JSON whole", object, object, "#"},
		{"JSON leaf", object, `a"b<c-12345678`, "#"},
		{"JSON reformatted", object, `{ "pw": "a\"b<c-12345678", "on": "true", "n": "x" }`, `{ "pw": "#", "on": "true", "n": "x" }`},
		{"JSON by Go", object, `"a\"b\u003cc-12345678"`, `"#"`},
		{"JSON in JSON", object, "inner-value", "#"},
		{"JSON by Python", "pä😀ss", `p\u00e4\ud83d\ude00ss`, "#"},
		{"URL", "p@ss w/rd+", "?p=p%40ss+w%2Frd%2B /p@ss%20w%2Frd+ p%40ss%20w%2Frd%2B", "?p=# /# #"},
		{"HCL", `a"${b}%{c}`, `"a\"$${b}%%{c}" "a\"${b}%{c}"`, `"#" "#"`},
		{"bash -x", "it's me", `+ echo 'it'\''s me'`, "+ echo '#'"},
		{"bash -x with a tab", "it's\tme", `+ echo $'it\'s\tme'`, "+ echo $'#'"},
		{"YAML in single quotes", "!it's: me", `a: '!it''s: me'`, "a: '#'"},
		{"YAML in double quotes", "\x1bpä😀\tss\u2028x", `a: "\epä\U0001F600\tss\Lx"`, `a: "#"`},
		{"base64", "hunter22", "aHVudGVyMjI= aHVudGVyMjI", "# #"},
		{"symbols", "!@$%^&", "!@$%^&", "#"},
		{"too short", "123", "123 MTIz", "123 MTIz"},
		{"braces", "{\n}", "{\n}", "{\n}"},
		{"punctuation", "[\n  {}\n]", "[\n  {}\n]", "[\n  {}\n]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := maskerOf(c.secret)
			if got, want := m.Mask(c.text), strings.ReplaceAll(c.want, "#", Mask); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
			checkEverySplit(t, m, c.text)
		})
	}
}

func TestOverlappingSecrets(t *testing.T) {
	m := maskerOf("abcdefgh", "efghijkl", "cdef", "abcdefghi-not")
	if got := m.Mask("<abcdefghijkl>"); got != "<"+Mask+">" {
		t.Errorf("got %q", got)
	}
	checkEverySplit(t, m, "<abcdefghijkl>")
}

func TestLongSecretIsOneMask(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{pieceLength, pieceLength + 1, 2*pieceLength - 1, 2 * pieceLength, 100_000} {
		for _, alphabet := range []string{alphanumeric, "x"} {
			value := randomText(r, alphabet, n)
			encoded := wrapText(base64.StdEncoding.EncodeToString([]byte(value)), 76, "\n")
			if got := maskerOf(value).Mask(value + " " + encoded); got != Mask+" "+Mask {
				t.Errorf("%d bytes: got %.80q", n, got)
			}
		}
	}
}

func TestBase64AtEveryOffset(t *testing.T) {
	const value = "s3cr3t~~~???>>>-value"
	m := maskerOf(value)
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		for lead := range 60 {
			for _, suffix := range []string{"", "\n", "trailer"} {
				encoded := encoding.EncodeToString([]byte(strings.Repeat("u", lead) + value + suffix))
				want := m.Mask(encoded)
				// The characters at either edge share bits with their neighbours.
				if shown := len(want) - len(Mask); shown > (lead+len(suffix))*4/3+5 {
					t.Fatalf("too much is left of %s: %s", encoded, want)
				}
				for _, width := range []int{64, 76} {
					for _, lineBreak := range []string{"\n", "\r\n", "\n    "} {
						text := wrapText(encoded, width, lineBreak)
						if got := strings.Join(strings.Fields(m.Mask(text)), ""); got != want {
							t.Fatalf("%q: got %q, want %q", text, got, want)
						}
						if suffix == "" {
							checkEverySplit(t, m, text)
						}
					}
				}
			}
		}
	}
}

func TestValues(t *testing.T) {
	var m Masker
	for _, text := range []string{"hunter22", "9007199254740993", "12345678", "typed-leaf"} {
		m.Add(text)
	}
	input := func() any {
		return map[string]any{
			"hunter22":   1.5,
			"typed-leaf": nil,
			"public":     []any{"is hunter22", json.Number("9007199254740993"), 12345678, json.Number("7"), true},
			"typed":      []string{"typed-leaf"},
		}
	}
	want := map[string]any{
		Mask:          1.5,
		Mask + " (2)": nil,
		"public":      []any{"is " + Mask, Mask, Mask, json.Number("7"), true},
		"typed":       []any{Mask},
	}
	value := input()
	if diff := cmp.Diff(want, m.MaskValue(value)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(input(), value); diff != "" {
		t.Errorf("the input changed: %s", diff)
	}
}

func TestWeakness(t *testing.T) {
	for value, want := range map[string]string{
		"":          "too short",
		"{\n}":      "too short",
		"[{}, {}]":  "punctuation",
		"a1b2":      "ordinary text",
		"terraform": "ordinary text",
		"Password":  "ordinary text",
		"123456":    "ordinary text",
		"x7Gq-29fk": "",
	} {
		if got := Weakness(value); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("Weakness(%q) = %q, want %q in it", value, got, want)
		}
	}
}

func BenchmarkAdd(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 1))
	var tokens []string
	for range 300 {
		tokens = append(tokens, randomText(r, alphanumeric, 32))
	}
	large := "kind: Config\ndata: |\n  " + wrapText(randomText(r, alphanumeric+"+/", 100_000), 64, "\n  ") + "\n"
	for name, secrets := range map[string][]string{"300 tokens": tokens, "100 KB": {large}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				maskerOf(secrets...)
			}
		})
	}
}
