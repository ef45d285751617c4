package sshhost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/berth-cd/berth/internal/step"
)

// chorePrelude starts each program for sh. As that ends, it removes the file $temp, if there is one.
// A failure's reason is the last line on standard error, where the C locale keeps it recognisable.
// mksh must be told that a number with a leading 0 is octal.
const chorePrelude = `say() { printf '\036%s%s\n' "$__berth" "$1"; }
fail() { echo "$1" >&2; exit 1; }
case $KSH_VERSION in *MIRBSD*) set -o posix ;; esac
temp=
trap 'code=$?; trap "" HUP INT PIPE TERM; [ -z "$temp" ] || rm -f "$temp"; say "end $code"; say end >&2' EXIT
trap 'exit 1' HUP INT PIPE TERM
say begin; say begin >&2
`

const inCLocale = "export LC_ALL=C\n"

// A chore is a session that needs only a POSIX sh.
type chore struct {
	*session
	// what says what has failed, if the chore does.
	what      string
	complaint tail
	records   map[string]string
}

func (c *connection) startChore(ctx context.Context, what, code string, stdout io.Writer) (*chore, error) {
	ch := &chore{what: what, records: map[string]string{}}
	var err error
	ch.session, err = c.start(ctx, program{
		shell: "sh", code: chorePrelude + code, stdout: stdout, stderr: &ch.complaint,
		onRecord: func(kind, text string) { ch.records[kind] = text },
	})
	return ch, err
}

// doChore runs code that takes no input, and returns the last record of each kind.
func (c *connection) doChore(ctx context.Context, what, code string, stdout io.Writer) (map[string]string, error) {
	ch, err := c.startChore(ctx, what, code, stdout)
	if err == nil {
		err = ch.result(ctx)
	}
	return ch.records, err
}

func (ch *chore) record(kind string) string {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	return ch.records[kind]
}

func (ch *chore) result(ctx context.Context) error {
	err := ch.finish(ctx)
	switch {
	case errors.Is(err, errDropped) || errors.Is(err, errKilled):
		return fmt.Errorf("%s: %w", ch.what, err)
	case err != nil || ch.records["end"] == "0":
		return err
	}
	reason := ch.complaint.lastLine()
	if reason == "" {
		reason = "a command on the host exited with code " + ch.records["end"]
	}
	return failure(ch.what, reason)
}

// failure gives a class to the reason that a command on the host gave.
func failure(what, reason string) error {
	for _, denial := range []string{"Permission denied", "Operation not permitted"} {
		if strings.HasSuffix(reason, denial) {
			return step.Fail(step.Authorization, "%s: %s; give the user access, or log in as another", what, strings.ToLower(denial))
		}
	}
	if strings.HasSuffix(reason, "No such file or directory") && !strings.Contains(reason, ": ") {
		reason = "it does not exist; create it first"
	}
	return fmt.Errorf("%s: %s", what, reason)
}
