package shell

import (
	"errors"
	"io/fs"
	"os"
	"strings"
)

// captureHarness sources the script ($0), and as it ends writes the variables named in $2... to the
// file $1.
const captureHarness = `__berth_file=$1; shift; __berth_names=("$@"); set --
__berth_save() {
	[ "$BASH_SUBSHELL" = 0 ] || return 0
	local __berth_name
	for __berth_name in "${__berth_names[@]}"; do
		[ -z "${!__berth_name+set}" ] || printf '%s\0%s\0' "$__berth_name" "${!__berth_name}"
	done >| "$__berth_file"
}
` + SourceAndSave

// SourceAndSave is Bash that sources the script ($0), and calls the function __berth_save as it ends.
// A script may replace the EXIT trap, so the end of the file and `exit` call it too.
// Tracing is off meanwhile, or `set -x` would print a secret before it is known to be one.
const SourceAndSave = `exit() {
	{ local __berth_code=${1-$?}; set +x; __berth_save; } 2>/dev/null
	builtin exit "$__berth_code"
}
trap '{ set +x; __berth_save; } 2>/dev/null' EXIT
. "$0"
{ __berth_code=$?; set +x; } 2>/dev/null
exit "$__berth_code"`

// pipeHarness runs `bash "$@"` with pipes for its output. On Linux, `> /dev/stderr` opens the file
// behind the descriptor anew and empties it, which a pipe withstands. A daemon that the script leaves
// behind keeps the pipes open, so the wait for them to drain is bounded.
const pipeHarness = `trap : INT
exec 8> >(trap '' INT; exec cat); out=$!
exec 9> >(trap '' INT; exec cat >&2 8>&-); err=$!
bash "$@" >&8 2>&9 8>&- 9>&-; code=$?
exec 8>&- 9>&-
for ((i = 0; i < 100; i++)); do
	{ kill -0 "$out" || kill -0 "$err"; } 2>/dev/null || break
	sleep 0.01
done
exit "$code"`

// reopensOutput reports whether a script seems to need pipeHarness, which costs three more processes.
func reopensOutput(script string) bool {
	return strings.Contains(script, "/dev/std") || strings.Contains(script, "/dev/fd/") || strings.Contains(script, "/proc/self/fd/")
}

func capturePath(record string) string { return record + ".variables" }

func readCaptured(record string, names []string) (map[string]string, error) {
	values := map[string]string{}
	if len(names) == 0 {
		return values, nil
	}
	content, err := os.ReadFile(capturePath(record))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the script replaced its shell with `exec`, so its output variables could not be read; drop the `exec`")
	}
	fields := strings.Split(string(content), "\x00")
	for i := 0; i+1 < len(fields); i += 2 {
		values[fields[i]] = fields[i+1]
	}
	return values, err
}

// IsVariableName reports whether Bash takes name as that of a variable.
func IsVariableName(name string) bool {
	return name != "" && (name[0] < '0' || name[0] > '9') && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}
