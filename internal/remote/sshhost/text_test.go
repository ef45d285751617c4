package sshhost

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/berth-cd/berth/internal/remote"
)

// fuzzText makes a property test of a fuzz target, by seeding it with random texts.
func fuzzText(f *testing.F, seeds int, property func(t *testing.T, text string)) {
	random := rand.New(rand.NewPCG(5, 6))
	for range seeds {
		f.Add(randomText(random, 20))
	}
	f.Fuzz(property)
}

func FuzzQuote(f *testing.F) {
	fuzzText(f, 40, func(t *testing.T, text string) {
		unquote(text)
		if strings.ContainsRune(text, 0) {
			return
		}
		through := func(shell, format string) string {
			cmd := exec.Command(shell)
			cmd.Env, cmd.Stdin = []string{"LC_ALL=C"}, strings.NewReader("printf "+format+" "+quote(text))
			printed, err := cmd.Output()
			must(t, err)
			return string(printed)
		}
		if got := through("sh", "%s"); got != text {
			t.Errorf("sh read %q as %q", text, got)
		}
		if got, ok := unquote(through("bash", "%q")); !ok || got != text {
			t.Errorf("%q came back from bash as %q", text, got)
		}
	})
}

func FuzzSplit(f *testing.F) {
	f.Add("\x1eTOKE")
	fuzzText(f, 200, func(t *testing.T, text string) {
		if strings.Contains(text, "\x1eTOKEN") {
			return
		}
		for _, pieces := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader} {
			var got strings.Builder
			stream := pieces(strings.NewReader(text + "\x1eTOKENa b c\n" + text + "\x1eTOKENend\n" + text))
			split(stream, "TOKEN", func(data []byte) { got.Write(data) }, func(kind, text string) bool {
				fmt.Fprintf(&got, "<%s|%s>", kind, text)
				return kind != "end"
			})
			if want := text + "<a|b c>" + text + "<end|>"; got.String() != want {
				t.Errorf("got %q, want %q", got.String(), want)
			}
		}
	})
}

func FuzzKnownHosts(f *testing.F) {
	key := line(newSigner(f).PublicKey())
	fuzzText(f, 200, func(t *testing.T, text string) {
		var k known
		k.add("file", text+"\n"+knownhosts.HashHostname("[a]:2")+" "+key, "[a]:2")
		if want := fmt.Sprintf("line %d of file", strings.Count(text, "\n")+2); len(k.keys) == 0 || k.keys[len(k.keys)-1].place != want {
			t.Errorf("after %q, found %v", text, k.keys)
		}
	})
}

func TestHostPatternsAgreeWithRegularExpressions(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	from := func(letters string) string {
		word := make([]byte, 1+random.IntN(4))
		for i := range word {
			word[i] = letters[random.IntN(len(letters))]
		}
		return string(word)
	}
	for range 2000 {
		wanted, unwanted, name := from(`aA.[]\**?`), from(`a.[*?`), from("aa.[]")
		matches := func(pattern string) bool {
			return regexp.MustCompile("(?i)^" + strings.NewReplacer(`\*`, ".*", `\?`, ".", `\\`, `\\`).Replace(regexp.QuoteMeta(pattern)) + "$").MatchString(name)
		}
		if got := matchesHost(wanted+",!"+unwanted, name); got != (matches(wanted) && !matches(unwanted)) {
			t.Fatalf("%s,!%s on %s gave %t", wanted, unwanted, name, got)
		}
	}
}

// No request may end a here-document early or add a setting, and no header may pass for a status line.
func FuzzRequest(f *testing.F) {
	fetch := func(text string) (string, error) {
		return fetching(remote.File{}, &url.URL{Scheme: "http", Host: "host", Path: text, RawQuery: text}, http.Header{"A": {text}})
	}
	plain, _ := fetch("plain")
	quoted := regexp.MustCompile(`^"(?s:[^"\\]|\\["\\])*"$`)
	fuzzText(f, 500, func(t *testing.T, text string) {
		if !quoted.MatchString(curlQuote(text)) {
			t.Errorf("%q is quoted as %q", text, curlQuote(text))
		}
		code, err := fetch(text)
		if err != nil {
			lastResponse(text)
			return
		}
		if strings.Count(code, "\n") != strings.Count(plain, "\n") {
			t.Errorf("%q added lines", text)
		}
		status, location := lastResponse("HTTP/1.1 200 Tunnel\r\nLocation: x\r\n\r\nHTTP/2 302\r\nlocation: " + text + "\r\nA: " + text)
		if status != http.StatusFound || location != strings.TrimSpace(text) {
			t.Errorf("%q gave %d, %q", text, status, location)
		}
	})
}
