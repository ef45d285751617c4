package winrm

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

const maxRecord = 1 << 20

// clixmlFilter turns the records that PowerShell serializes to its standard error into plain text, and
// drops those of progress. Other programs write there too, even between records, and that passes as it is.
type clixmlFilter struct {
	to      io.Writer
	state   clixmlState
	pending []byte
}

type clixmlState int

const (
	plain clixmlState = iota
	announced
	inList
)

const clixmlHeader, listStart, listEnd = "#< CLIXML", "<Objs ", "</Objs>"

// openers are what may start markup in each state.
var openers = map[clixmlState][]string{
	plain:     {clixmlHeader + "\r\n", clixmlHeader + "\n"},
	announced: {clixmlHeader + "\r\n", clixmlHeader + "\n", listStart},
	inList:    {`<S S="`, `<Obj S="`, listEnd},
}

func (f *clixmlFilter) Write(data []byte) (int, error) {
	f.pending = append(f.pending, data...)
	var text []byte
	for len(f.pending) > 0 {
		used, out := f.next()
		if used == 0 {
			break
		}
		text, f.pending = append(text, out...), f.pending[used:]
	}
	if len(text) == 0 {
		return len(data), nil
	}
	_, err := f.to.Write(text)
	return len(data), err
}

// next returns how much of pending it has read, which is 0 if it needs more, and the text for that.
func (f *clixmlFilter) next() (int, []byte) {
	if at := bytes.IndexAny(f.pending, "#<"); at != 0 {
		if at < 0 {
			at = len(f.pending)
		}
		return at, f.pending[:at]
	}
	for _, opener := range openers[f.state] {
		if bytes.HasPrefix(f.pending, []byte(opener)) {
			return f.markup(opener)
		}
		if len(f.pending) < len(opener) && strings.HasPrefix(opener, string(f.pending)) {
			return 0, nil
		}
	}
	return 1, f.pending[:1]
}

func (f *clixmlFilter) markup(opener string) (int, []byte) {
	switch {
	case opener == listEnd, strings.HasPrefix(opener, clixmlHeader):
		f.state = announced
		return len(opener), nil
	case opener == listStart:
		if end := bytes.IndexByte(f.pending, '>'); end >= 0 {
			f.state = inList
			return end + 1, nil
		}
	default:
		var r record
		source := bytes.NewReader(f.pending)
		err := xml.NewDecoder(source).Decode(&r)
		if err == nil {
			return len(f.pending) - source.Len(), []byte(r.text())
		}
		if _, syntax := errors.AsType[*xml.SyntaxError](err); !syntax || source.Len() > 0 {
			return 1, f.pending[:1]
		}
	}
	if len(f.pending) > maxRecord {
		return len(f.pending), f.pending
	}
	return 0, nil
}

func (f *clixmlFilter) flush() (err error) {
	if len(f.pending) > 0 {
		_, err = f.to.Write(f.pending)
		f.pending = nil
	}
	return err
}

type record struct {
	Stream   string `xml:"S,attr"`
	Text     string `xml:",chardata"`
	ToString string `xml:"ToString"`
}

func (r record) text() string {
	switch stream := strings.ToUpper(r.Stream); {
	case stream == "PROGRESS", stream == "INFORMATION": // The latter is on standard output too.
		return ""
	case r.ToString != "":
		return unescape(r.ToString) + "\n"
	case stream == "ERROR":
		return unescape(r.Text)
	default:
		return stream + ": " + strings.TrimRight(unescape(r.Text), "\r\n") + "\n"
	}
}

var escapedUnits = regexp.MustCompile(`(_x[0-9A-Fa-f]{4}_)+`)

// unescape reads runs of UTF-16 units such as _x000A_.
func unescape(text string) string {
	return escapedUnits.ReplaceAllStringFunc(text, func(run string) string {
		var units []uint16
		for ; run != ""; run = run[len("_x0000_"):] {
			unit, _ := strconv.ParseUint(run[2:6], 16, 16)
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}
