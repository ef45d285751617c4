package sshhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/shell"
)

// supervisor runs __berth_script in a process group of its own, in the folder $__berth_dir.
//
// The output passes through relays, which discard it once the session is over: a daemon that the
// script leaves behind would die of a closed pipe. A line on standard input interrupts the script.
// The host itself follows that up with SIGKILL, as Berth may be gone by then.
const supervisor = `__berth_say() { printf '\036%s%s\n' "$__berth" "$1"; }
__berth_end() { __berth_say "end $1"; __berth_say end >&2; builtin exit; }
__berth_say begin; __berth_say begin >&2
if ! builtin cd -- "$__berth_dir" 2>/dev/null; then
	__berth_end "folder $(LC_ALL=C; __berth_why=$(builtin cd -- "$__berth_dir" 2>&1); echo "${__berth_why##*: }")"
fi
exec 4> >(exec 2>/dev/null; cat || exec cat >/dev/null)
exec 5> >(exec >&2 2>/dev/null 4>&-; cat || exec cat >/dev/null)
exec 3<&0 </dev/null >/dev/null 2>&1
set -m
(exec >&4 2>&5 3<&- 4>&- 5>&-; __berth_script) &
__berth_job=$!
set +m
(
	read -r _ <&3 || exit
	trap 'kill -s KILL -- "-$__berth_job" $(jobs -p); exit' TERM
	kill -s INT -- "-$__berth_job"
	sleep "$__berth_grace" & wait $!
	kill -s KILL -- "-$__berth_job"
) 4>&- 5>&- &
wait "$__berth_job"; __berth_code=$?
kill $!; wait $!
__berth_end "$__berth_code" >&4 2>&5`

// The script is read from a pipe. Its writer outlasts SIGINT, or the script could go on with half a line.
const scriptPipe = `<(trap '' INT; printf %s "$__berth_text" 2>/dev/null)`

func (c *connection) Run(ctx context.Context, script remote.Script) (remote.Exit, error) {
	code, err := c.supervise(script)
	if err != nil {
		return remote.Exit{}, err
	}
	var captured capture
	var ending string
	s, err := c.start(ctx, program{shell: "bash --norc", code: code, stdout: script.Stdout, stderr: script.Stderr, onRecord: func(kind, text string) {
		if kind == "end" {
			ending = text
		}
		captured.take(kind, text)
	}})
	if err != nil {
		return remote.Exit{}, err
	}
	select {
	case <-s.done:
	case <-ctx.Done():
		s.interrupt()
		return remote.Exit{Code: -1, Variables: captured.saved}, ctx.Err()
	}
	if err := s.finish(context.WithoutCancel(ctx)); err != nil {
		if errors.Is(err, errDropped) || errors.Is(err, errKilled) {
			err = fmt.Errorf("%w, so the script may have run in part or may still be running", err)
		}
		return remote.Exit{Code: -1, Variables: captured.saved}, err
	}
	if reason, failed := strings.CutPrefix(ending, "folder "); failed {
		return remote.Exit{}, failure(fmt.Sprintf("the working folder %q cannot be entered", cmp.Or(script.Dir, "$HOME")), reason)
	}
	exit := remote.Exit{Variables: captured.saved}
	if exit.Code, err = strconv.Atoi(ending); err != nil {
		return exit, fmt.Errorf("the host gave %q for an exit code", ending)
	}
	if len(script.Capture) > 0 {
		err = captured.fault(exit.Code)
	}
	return exit, err
}

func (s *session) interrupt() {
	s.send("\n")
	select {
	case <-s.done:
	case <-time.After(s.conn.patience.interrupt + s.conn.patience.answer):
	}
	s.detach()
}

// supervise returns the code that runs a script.
func (c *connection) supervise(script remote.Script) (string, error) {
	if script.Shell != remote.Bash {
		return "", fmt.Errorf("a %s script cannot run over SSH; write it in Bash, or reach the host by WinRM", script.Shell)
	}
	if strings.ContainsRune(script.Text, 0) {
		return "", errors.New("the script has a NUL character, which Bash cannot read; remove it")
	}
	dir := `"$HOME"`
	if script.Dir != "" {
		var err error
		if dir, err = quotePath(script.Dir); err != nil {
			return "", err
		}
	}
	exports, err := exportsOf(script.Env)
	if err != nil {
		return "", err
	}
	arguments := scriptPipe
	if len(script.Capture) > 0 {
		if arguments, err = captureArguments(script.Capture); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("__berth_dir=%s __berth_grace=%d __berth_bash=$BASH __berth_text=%s\n__berth_script() {\n%sexec \"$__berth_bash\" --norc %s\n}\n%s",
		dir, c.patience.interrupt/time.Second, quote(script.Text), exports, arguments, supervisor), nil
}

func exportsOf(env []string) (string, error) {
	var exports strings.Builder
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if !shell.IsVariableName(name) {
			return "", fmt.Errorf("%q cannot be the name of an environment variable on a host; use letters, digits and _", name)
		}
		if strings.ContainsRune(value, 0) {
			return "", fmt.Errorf("the value of %s has a NUL character, which no environment variable can hold; encode it, as in base64", name)
		}
		fmt.Fprintf(&exports, "export %s=%s || exit\n", name, quote(value))
	}
	return exports.String(), nil
}
