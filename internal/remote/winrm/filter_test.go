package winrm

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

type filter interface {
	io.Writer
	flush() error
}

func pour(t *testing.T, f filter, input string, piece int) {
	t.Helper()
	for part := range slices.Chunk([]byte(input), piece) {
		if _, err := f.Write(part); err != nil {
			t.Fatal(err)
		}
	}
	if err := f.flush(); err != nil {
		t.Fatal(err)
	}
}

func randomText(random *rand.Rand) string {
	pieces := []string{"~", "~MAR", "\n", "\r\n", "<", "#", "#< CLI", "<S S=", "&", "_x000A_", "é", "😀", "text", "\x00", " "}
	var text strings.Builder
	for range random.IntN(12) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

const testMarker = "~MARKER"

// checkReply holds whatever the texts are and however the stream is cut: output and field come apart.
func checkReply(t *testing.T, output, field string, piece int) {
	input, want := output, output
	for part := range slices.Chunk([]byte(field), 7) {
		input += testMarker + base64.StdEncoding.EncodeToString(part) + "\n" + output
		want += output
	}
	var got strings.Builder
	f := &replyFilter{marker: []byte(testMarker), to: &got, room: len(field) + 1}
	pour(t, f, input+testMarker+"\n"+output, piece)
	if got.String() != want+output || !slices.Equal(f.fields, []string{field}) {
		t.Fatalf("%q in pieces of %d gave %q and %q", input, piece, &got, f.fields)
	}
}

func TestReplyFilter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		checkReply(t, randomText(random), randomText(random), 1+random.IntN(40))
	}
	var got strings.Builder
	f := &replyFilter{marker: []byte(testMarker), to: &got, room: 3}
	if pour(t, f, "a"+testMarker+"c2VjcmV0", 3); got.String() != "a" {
		t.Errorf("a frame that was cut short showed: %q", &got)
	}
	f = &replyFilter{marker: []byte(testMarker), to: &got, room: 3}
	if _, err := f.Write([]byte(testMarker + "c2VjcmV0\n")); !errors.Is(err, errReplyTooLarge) {
		t.Errorf("past the limit: %v", err)
	}
}

func FuzzReplyFilter(f *testing.F) {
	f.Add("out~MAR", "field", uint8(3))
	f.Fuzz(func(t *testing.T, output, field string, piece uint8) {
		if !strings.Contains(output, testMarker) {
			checkReply(t, output, field, int(piece)+1)
		}
	})
}

const (
	clixmlStart = "#< CLIXML\r\n" + `<Objs Version="1.1.0.1" xmlns="http://schemas.microsoft.com/powershell/2004/04">`
	progress    = `<Obj S="progress" RefId="0"><TN RefId="0"><T>System.Object</T></TN><MS><Obj N="Record"><AV>Preparing</AV><Nil /></Obj></MS></Obj>`
)

func plainText(t *testing.T, input string, piece int) string {
	var got strings.Builder
	pour(t, &clixmlFilter{to: &got}, input, piece)
	return got.String()
}

func checkRecord(t *testing.T, text string, piece int) {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < ' ' || unit > '~' || unit == '_' {
			fmt.Fprintf(&escaped, "_x%04X_", unit)
		} else {
			escaped.WriteString(escape(string(rune(unit))))
		}
	}
	input := clixmlStart + progress + `<S S="Error">` + escaped.String() + "</S>native <b>\n</Objs>"
	if got := plainText(t, input, piece); got != string([]rune(text))+"native <b>\n" {
		t.Fatalf("%q in pieces of %d gave %q", input, piece, got)
	}
	if got := plainText(t, text, piece); got != text && !strings.Contains(text, clixmlHeader) {
		t.Fatalf("the plain text %q became %q", text, got)
	}
}

func TestCLIXML(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		checkRecord(t, randomText(random), 1+random.IntN(40))
	}
	input := clixmlStart + `<S S="warning">mind</S><Obj S="information"><ToString>host</ToString></Obj><Obj S="Error"><ToString>é</ToString></Obj></Objs>after`
	for piece := 1; piece <= len(input); piece++ {
		if got := plainText(t, input, piece); got != "WARNING: mind\né\nafter" {
			t.Fatalf("pieces of %d gave %q", piece, got)
		}
	}
}

func FuzzCLIXML(f *testing.F) {
	f.Add(clixmlStart+progress, uint8(5))
	f.Fuzz(func(t *testing.T, text string, piece uint8) { checkRecord(t, text, int(piece)+1) })
}

func checkSealed(t *testing.T, data []byte) {
	_, _ = unwrapSealed(data) // It must not panic.
	if got, err := unwrapSealed(wrapSealed(data)); err != nil || !bytes.Equal(got, data) {
		t.Fatalf("%q became %q, %v", data, got, err)
	}
}

func TestSealedBody(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 500 {
		checkSealed(t, []byte(randomText(random)+boundary+"--\r\n"+payloadType+randomText(random)))
	}
}

func FuzzSealedBody(f *testing.F) {
	f.Add(wrapSealed([]byte("0123456789abcdef")))
	f.Fuzz(checkSealed)
}
