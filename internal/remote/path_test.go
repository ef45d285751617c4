package remote

import (
	"math/rand/v2"
	"strings"
	"testing"
)

var (
	unix    = System{Home: "/home/a b", Environment: map[string]string{"HOME": "/home/a b", "EMPTY": "", "NESTED": "$HOME"}}
	windows = System{Windows: true, Home: `C:\Users\ci`, Environment: map[string]string{"USERPROFILE": `C:\Users\ci`, "PROGRAMFILES(X86)": `C:\x86`}}
)

func TestLocate(t *testing.T) {
	for _, c := range []struct {
		on            System
		written, want string
	}{
		{unix, "", "/home/a b"},
		{unix, "~", "/home/a b"},
		{unix, "~/app", "/home/a b/app"},
		{unix, "~root/app", "/home/a b/~root/app"},
		{unix, "app/~/x", "/home/a b/app/~/x"},
		{unix, "$HOME/app", "/home/a b/app"},
		{unix, "${HOME}s", "/home/a bs"},
		{unix, "/srv/$App", "/srv/shop"},
		{unix, "/srv/$APP", "/srv/$APP"},
		{unix, "/srv/$EMPTY/bin", "/srv/$EMPTY/bin"},
		{unix, "/$NESTED", "/$HOME"},
		{unix, "/%HOME%/$(id)/`id`/${HOME:-x}/*", "/%HOME%/$(id)/`id`/${HOME:-x}/*"},
		{windows, `%UserProfile%\app`, `C:\Users\ci\app`},
		{windows, `$env:USERPROFILE\%APP%`, `C:\Users\ci\shop`},
		{windows, `${env:ProgramFiles(x86)}\a`, `C:\x86\a`},
		{windows, `%ProgramFiles(x86)%`, `C:\x86`},
		{windows, `$HOME\a`, `C:\Users\ci\a`},
		{windows, `~\a`, `C:\Users\ci\a`},
		{windows, `a/b`, `C:\Users\ci\a\b`},
		{windows, `\\server\c$\100%`, `\\server\c$\100%`},
		{windows, `D:/$Recycle.Bin`, `D:/$Recycle.Bin`},
	} {
		if got := c.on.Locate(c.written, []string{"App=shop"}); got != c.want {
			t.Errorf("%q is %q, want %q", c.written, got, c.want)
		}
	}
}

// valueStaysText holds for any value but an empty one, which counts as unset.
func valueStaysText(t *testing.T, value string) {
	for _, on := range []System{unix, windows} {
		if got := on.Locate("/srv/${V}", []string{"V=" + value}); value != "" && got != "/srv/"+value {
			t.Errorf("the value %q became %q", value, got)
		}
	}
	if got := (System{Home: "/h"}).Locate("/"+value, nil); got != "/"+value {
		t.Errorf("with no variable set, the path %q became %q", "/"+value, got)
	}
}

func TestValuesStayText(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(8, 8)), strings.Split("$ { } % ~ / \\ HOME V env: ( ) ` ' \" \n é", " ")
	for range 2000 {
		var value strings.Builder
		for range random.IntN(8) {
			value.WriteString(pieces[random.IntN(len(pieces))])
		}
		valueStaysText(t, value.String())
	}
}

func FuzzLocate(f *testing.F) {
	f.Add("$HOME/%USERPROFILE%")
	f.Fuzz(valueStaysText)
}
