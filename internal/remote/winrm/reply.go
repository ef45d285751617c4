package winrm

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
)

const maxFrame = 4096

var (
	errReplyTooLarge = errors.New("PowerShell's answer is too large")
	errReplyGarbled  = errors.New("PowerShell's answer is garbled; check that nothing else writes to its output")
)

// replyFilter takes a program's reply out of its standard output, and passes the rest on at once.
//
// A frame is the marker, base64 and a line feed. It is short enough to be written in one piece, so the
// output of another process cannot land in it. An empty frame ends a field.
type replyFilter struct {
	marker []byte
	to     io.Writer
	// room is how many more bytes the reply may have.
	room int

	fields         []string
	pending, field []byte
}

func (f *replyFilter) Write(data []byte) (int, error) {
	f.pending = append(f.pending, data...)
	for {
		at := bytes.Index(f.pending, f.marker)
		if at < 0 {
			return len(data), f.pass(len(f.pending) - overlap(f.pending, f.marker))
		}
		if err := f.pass(at); err != nil {
			return 0, err
		}
		frame, rest, whole := bytes.Cut(f.pending[len(f.marker):], []byte("\n"))
		if len(frame) > maxFrame {
			return 0, errReplyGarbled
		}
		if !whole {
			return len(data), nil
		}
		if err := f.take(frame); err != nil {
			return 0, err
		}
		f.pending = rest
	}
}

func (f *replyFilter) take(frame []byte) (err error) {
	before := len(f.field)
	if f.field, err = base64.StdEncoding.AppendDecode(f.field, frame); err != nil {
		return errReplyGarbled
	}
	if f.room -= max(1, len(f.field)-before); f.room < 0 {
		return errReplyTooLarge
	}
	if len(frame) == 0 {
		f.fields, f.field = append(f.fields, string(f.field)), nil
	}
	return nil
}

func (f *replyFilter) pass(size int) (err error) {
	if size > 0 {
		_, err = f.to.Write(f.pending[:size])
		f.pending = f.pending[size:]
	}
	return err
}

// flush passes on what only looked like the start of a frame.
func (f *replyFilter) flush() error {
	if len(f.pending) >= len(f.marker) {
		return nil
	}
	return f.pass(len(f.pending))
}

// overlap is the length of the longest end of data that is a proper start of marker.
func overlap(data, marker []byte) int {
	size := min(len(data), len(marker)-1)
	for !bytes.HasSuffix(data, marker[:size]) {
		size--
	}
	return size
}
