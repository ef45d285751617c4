package sshhost

import (
	"bytes"
	"io"
	"strings"
)

// A program reports in records, which it mixes into its output: recordStart, the session's token, a
// kind, a space and a text, up to the end of the line. One shorter than 512 bytes passes a pipe in one
// piece, whoever else writes there. Programs spell recordStart as \036, so that a script which lists
// processes or functions prints no record.
const recordStart = '\x1e'

const longestRecord = 4096

// split reads a stream until it ends or onRecord returns false. It holds output back only while that
// could be the start of a record.
func split(stream io.Reader, token string, onOutput func([]byte), onRecord func(kind, text string) bool) {
	marker := []byte(string(recordStart) + token)
	buffer, held := make([]byte, 32<<10), 0
	for {
		n, err := stream.Read(buffer[held:])
		rest := buffer[:held+n]
		for {
			at := markerAt(rest, marker)
			if at > 0 {
				onOutput(rest[:at])
			}
			rest = rest[at:]
			line, after, whole := bytes.Cut(rest, []byte{'\n'})
			if !whole {
				break
			}
			kind, text, _ := strings.Cut(string(line[len(marker):]), " ")
			if !onRecord(kind, text) {
				return
			}
			rest = after
		}
		// A record that was cut short may hold a secret, so it never counts as output.
		if err != nil || len(rest) > longestRecord {
			return
		}
		held = copy(buffer, rest)
	}
}

// markerAt returns where the marker starts, even if the data ends inside it, or else the data's length.
func markerAt(data, marker []byte) int {
	if at := bytes.Index(data, marker); at >= 0 {
		return at
	}
	if at := bytes.LastIndexByte(data, recordStart); at >= 0 && bytes.HasPrefix(marker, data[at:]) {
		return at
	}
	return len(data)
}

// A tail keeps the end of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(p []byte) (int, error) {
	const size = 64 << 10
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-size):]
	return len(p), nil
}

func (t *tail) lastLine() string {
	text := strings.TrimSpace(string(t.kept))
	return strings.ToValidUTF8(text[strings.LastIndexAny(text, "\r\n")+1:], "?")
}
