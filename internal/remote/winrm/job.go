package winrm

import (
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/berth-cd/berth/internal/remote"
)

//go:embed scripts
var scripts embed.FS

// bootstrap runs the program on the first line of the input. It has nothing that cmd.exe reads between quotes.
const bootstrap = `$BerthInput = [IO.StreamReader]::new([Console]::OpenStandardInput(), [Text.Encoding]::ASCII, $false, 65536); ` +
	`. ([ScriptBlock]::Create([Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($BerthInput.ReadLine()))))`

// maxReply leaves room for the names of captured variables, and for what Read may return.
const maxReply = 2*remote.MaxCaptured + maxRead

// job is a run of one of the programs in scripts. A program reads fields, each a line of base64. It
// replies with "ok" and its results, or with the kind of a failure and a detail.
type job struct {
	program string
	fields  []string
	// more, if set, feeds what follows the fields.
	more feeder
	// profile has PowerShell load the user's profiles.
	profile        bool
	stdout, stderr io.Writer
}

// hostError is a failure that a program reported.
type hostError struct{ kind, detail string }

func (e hostError) Error() string { return strings.TrimSuffix(strings.TrimSpace(e.detail), ".") }

func appendField(input, field []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(input, field), '\r', '\n')
}

func (j job) commandLine() string {
	flags := "-NoLogo -NonInteractive -InputFormat None -ExecutionPolicy Bypass"
	if !j.profile {
		flags += " -NoProfile"
	}
	return `powershell.exe ` + flags + ` -Command "` + bootstrap + `"`
}

func (j job) feeder(marker string) (feeder, error) {
	names := []string{"common", j.program}
	if j.program == "write" || j.program == "download" {
		names = []string{"common", "place", j.program}
	}
	var source []byte
	for _, name := range names {
		text, err := scripts.ReadFile("scripts/" + name + ".ps1")
		if err != nil {
			return nil, err
		}
		source = append(source, text...)
	}
	input := appendField(appendField(nil, source), []byte(marker))
	for _, field := range j.fields {
		input = appendField(input, []byte(field))
	}
	return func(send func([]byte, bool) error) error {
		if err := send(input, j.more == nil); err != nil || j.more == nil {
			return err
		}
		return j.more(send)
	}, nil
}

// perform runs a job, and returns the fields that follow its "ok".
func (c *connection) perform(ctx context.Context, j job) ([]string, outcome, error) {
	reply := &replyFilter{marker: []byte("~" + rand.Text()), to: orDiscard(j.stdout), room: maxReply}
	feed, err := j.feeder(string(reply.marker))
	if err != nil {
		return nil, outcome{}, err
	}
	var complaint head
	stderr := &clixmlFilter{to: io.MultiWriter(&complaint, orDiscard(j.stderr))}
	o, err := c.execute(ctx, j.commandLine(), feed, reply, stderr)
	err = cmp.Or(err, reply.flush(), stderr.flush())
	if err != nil && ctx.Err() != nil {
		return nil, o, ctx.Err()
	}
	// A program that has ended takes no more input, and its own reason is the better one.
	_, refused := errors.AsType[*fault](err)
	switch fields := reply.fields; {
	case err != nil && (!refused || !o.finished):
		return nil, o, err
	case len(fields) > 0 && fields[0] == "ok":
		// After a fault the program was interrupted, which its exit code need not show.
		return fields[1:], o, err
	case len(fields) == 2:
		return nil, o, hostError{fields[0], fields[1]}
	case err != nil && len(complaint) == 0:
		return nil, o, err
	}
	return nil, o, fmt.Errorf("PowerShell ended with the code %d before it had done its work%s; the host needs Windows PowerShell 5.1, in full language mode", o.code, complaint.quote())
}

// ask is perform for a program that must have run to its end.
func (c *connection) ask(ctx context.Context, j job) ([]string, error) {
	fields, o, err := c.perform(ctx, j)
	if err == nil && o.code != 0 {
		return nil, fmt.Errorf("PowerShell was ended, with the code %d, while it answered; try again", o.code)
	}
	return fields, err
}

func pairs(fields []string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for i := 0; i+1 < len(fields) && yield(fields[i], fields[i+1]); {
			i += 2
		}
	}
}

// head keeps the start of a stream.
type head []byte

const maxQuoted = 2000

func (h *head) Write(data []byte) (int, error) {
	*h = append(*h, data[:min(len(data), maxQuoted+1-len(*h))]...)
	return len(data), nil
}

// quote is a clause with the text, or "" if that is long: a secret that is cut short escapes masking.
func (h head) quote() string {
	if text := strings.TrimSpace(string(h)); text != "" && len(h) <= maxQuoted {
		return ": " + text
	}
	return ""
}
