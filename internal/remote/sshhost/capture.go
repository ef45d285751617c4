package sshhost

import (
	"errors"
	"fmt"
	"strings"

	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/shell"
)

// saveAsRecords takes the token, a limit and the variables' names. It sends the values in pieces that
// fit a record, by a descriptor that the script is unlikely to redirect. Bash copies a whole value to
// take a piece of it, hence the two loops. Before version 4 it cannot source a pipe, so there a
// here-string, which is a file without a name, takes the pipe's place.
const saveAsRecords = `__berth_token=$1 __berth_limit=$2; shift 2; __berth_names=("$@"); set --; exec 187>&1; __berth_save() {
	[ "$BASH_SUBSHELL" = 0 ] || return 0
	local LC_ALL=C __berth_name __berth_value __berth_block __berth_i __berth_j
	builtin printf '\036%ssave\n' "$__berth_token"
	for __berth_name in "${__berth_names[@]}"; do
		[ -n "${!__berth_name+set}" ] || continue
		__berth_value=${!__berth_name}
		builtin printf '\036%sname %s\n' "$__berth_token" "$__berth_name"
		for ((__berth_i = 0; __berth_i < ${#__berth_value} && __berth_i <= __berth_limit; __berth_i += 8000)); do
			__berth_block=${__berth_value:__berth_i:8000}
			for ((__berth_j = 0; __berth_j < ${#__berth_block}; __berth_j += 100)); do
				builtin printf '\036%spiece %q\n' "$__berth_token" "${__berth_block:__berth_j:100}"
			done
		done
	done
	builtin printf '\036%ssaved\n' "$__berth_token"
} >&187
[ "$BASH_VERSINFO" -ge 4 ] || eval "exec ${0##*/}"'<<<"$(<"$0")"'
`

func captureArguments(names []string) (string, error) {
	for _, name := range names {
		if !shell.IsVariableName(name) {
			return "", fmt.Errorf("%q is not the name of a shell variable", name)
		}
	}
	return fmt.Sprintf(`-c %s %s "$__berth" %d %s`, quote(saveAsRecords+shell.SourceAndSave), scriptPipe, remote.MaxCaptured, strings.Join(names, " ")), nil
}

// A capture gathers the variables from their records. They may be saved more than once, and the last time counts.
type capture struct {
	saved map[string]string
	err   error

	saving  map[string][]byte
	current string
	size    int
}

func (c *capture) take(kind, text string) {
	switch {
	case kind == "save":
		c.saving, c.size, c.err = map[string][]byte{}, 0, nil
	case c.saving == nil:
	case kind == "name":
		c.size -= len(c.saving[text])
		c.current, c.saving[text] = text, nil
	case kind == "piece":
		piece, ok := unquote(text)
		c.size += len(piece)
		c.saving[c.current] = append(c.saving[c.current], piece...)
		if !ok {
			c.saving, c.err = nil, fmt.Errorf("the value of the output variable %s could not be read", c.current)
		} else if c.size > remote.MaxCaptured {
			c.saving, c.err = nil, fmt.Errorf("the output variables have more than %d KiB together; write large values to a file", remote.MaxCaptured>>10)
		}
	case kind == "saved":
		c.saved = map[string]string{}
		for name, value := range c.saving {
			c.saved[name] = string(value)
		}
	}
}

// fault says why the variables are missing, unless the script's own failure says more.
func (c *capture) fault(code int) error {
	if c.err == nil && c.saved == nil && code == 0 {
		return errors.New("the script replaced its shell with `exec`, so its output variables could not be read; drop the `exec`")
	}
	return c.err
}
