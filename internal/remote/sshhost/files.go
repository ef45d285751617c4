package sshhost

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/berth-cd/berth/internal/remote"
)

// Where env has no -0, awk ends each variable with bytes that no text has.
const (
	listEnvironment = `say "home $HOME"
cd 2>/dev/null
env -0 2>/dev/null || LC_ALL=C awk 'BEGIN { for (name in ENVIRON) printf "%s=%s\037\377\037", name, ENVIRON[name] }'`
	awkSeparator = "\x1f\xff\x1f"
)

func (c *connection) System(ctx context.Context) (remote.System, error) {
	system := c.system.Load()
	if system == nil {
		var listing bytes.Buffer
		records, err := c.doChore(ctx, "the user's environment could not be read", listEnvironment, &listing)
		if err != nil {
			return remote.System{}, err
		}
		system = &remote.System{Home: records["home"], Environment: map[string]string{}}
		for variable := range strings.SplitSeq(strings.ReplaceAll(listing.String(), awkSeparator, "\x00"), "\x00") {
			if name, value, ok := strings.Cut(variable, "="); ok {
				system.Environment[name] = value
			}
		}
		c.system.Store(system)
	}
	return remote.System{Home: system.Home, Environment: maps.Clone(system.Environment)}, nil
}

// readFile asks ls, which alone tells a size everywhere without reading, and absence from a closed folder.
const readFile = `unset BLOCK_SIZE LS_BLOCK_SIZE
if ! listing=$(ls -ldnL "$path" 2>&1); then
	case $listing in *'No such file or directory' | *'Not a directory') [ ! -L "$path" ] || say 'size -1'; exit 0 ;; esac
	fail "${listing##*: }"
fi
[ -f "$path" ] || fail 'it is not a regular file'
[ -r "$path" ] || fail 'Permission denied'
set -f; set -- $listing
say "size $5"
left=$(($5 - offset))
[ "$left" -le "$limit" ] || left=$limit
[ "$left" -gt 0 ] || exit 0
exec <"$path"
tail -c "+$((offset + 1))" 2>/dev/null | { head -c "$left" 2>/dev/null || dd bs=1 count="$left"; }`

func (c *connection) Read(ctx context.Context, path string, offset, limit int64) (remote.Excerpt, error) {
	word, err := quotePath(path)
	if err != nil {
		return remote.Excerpt{}, err
	}
	what := fmt.Sprintf("%q could not be read", path)
	if offset < 0 || limit < 0 {
		return remote.Excerpt{}, fmt.Errorf("%s: the offset or the limit is negative", what)
	}
	var content bytes.Buffer
	records, err := c.doChore(ctx, what, fmt.Sprintf("%spath=%s offset=%d limit=%d\n%s", inCLocale, word, offset, limit, readFile), &content)
	if err != nil || records["size"] == "" {
		return remote.Excerpt{}, err
	}
	size, err := strconv.ParseInt(records["size"], 10, 64)
	if err != nil {
		return remote.Excerpt{}, fmt.Errorf("%s: ls gave %q for its size", what, records["size"])
	}
	return remote.Excerpt{Exists: true, Size: size, Content: content.Bytes()}, nil
}

const removeFile = `[ -L "$path" ] || [ ! -d "$path" ] || fail 'it is a folder'
rm -f "$path"`

func (c *connection) Remove(ctx context.Context, path string) error {
	word, err := quotePath(path)
	if err == nil {
		_, err = c.doChore(ctx, fmt.Sprintf("%q could not be removed", path), inCLocale+"path="+word+"\n"+removeFile, nil)
	}
	return err
}
