package artifact

import (
	"math/rand/v2"
	"net/url"
	"path"
	"strings"
	"testing"
	"unicode/utf8"
)

var names = map[string]string{
	"a/shop 1.0 #2 100% é.war": "shop 1.0 #2 100% é.war", `..\..\x`: ".._.._x", "a/..": "__", "": "_", "c:x?\n": "c_x__",
	"NUL.txt": "_NUL.txt", "com1": "_com1", "console.txt": "console.txt", "x. ": "x__", "\xff": "_",
	strings.Repeat("é", 300) + "x.war": strings.Repeat("é", 97) + "x.war",
}

func TestFileName(t *testing.T) {
	for from, want := range names {
		if got := FileName(from); got != want {
			t.Errorf("%q: got %q, want %q", from, got, want)
		}
	}
}

// checkPath requires any text to make a safe name, and an address that is beneath the server's and says just that text.
func checkPath(t *testing.T, text string) {
	name := FileName(text)
	if name == "" || len(name) > longestName+1 || !utf8.ValidString(name) || strings.ContainsAny(name, "/\\<>:\"|?*\x00\n") ||
		strings.TrimRight(name, ". ") != name || deviceName.MatchString(name) {
		t.Errorf("%q has the name %q", text, name)
	}
	address, err := Server{URL: "https://files.test/base/"}.Address("repository", text)
	if err != nil {
		return
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host != "files.test" || strings.ContainsAny(address, "?#;+ ") ||
		parsed.Path != path.Join("/base/repository", text) || !strings.HasPrefix(parsed.Path+"/", "/base/repository/") {
		t.Errorf("%q has the address %q", text, address)
	}
}

func TestPathsStayText(t *testing.T) {
	pieces := []string{"/", "/", ".", "..", "\\", " ", "#", "?", "%", "%2e", "%2F", ";", "+", "é", "nul", "a", ":", "@", "\x00", "\xff"}
	random := rand.New(rand.NewPCG(8, 8))
	for range 20000 {
		var text strings.Builder
		for range random.IntN(7) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkPath(t, text.String())
	}
}

func FuzzPath(f *testing.F) {
	for text := range names {
		f.Add(text)
	}
	f.Fuzz(checkPath)
}
