package sshhost

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/berth-cd/berth/internal/remote"
)

// makeTemp follows links at $path, and makes the private file $temp beside what they lead to.
const makeTemp = `links=0
while [ -L "$path" ]; do
	[ "$((links += 1))" -le 40 ] || fail 'its symbolic links form a loop'
	target=$(readlink "$path" && echo x) || exit
	target=${target%?x}
	case $target in /*) path=$target ;; *) path=${path%/*}/$target ;; esac
done
[ ! -d "$path" ] || fail 'it is a folder; give the path of a file'
[ ! -e "$path" ] || [ -f "$path" ] || fail 'it is not a regular file'
if [ ! -d "${path%/*}/" ]; then
	case $(ls -d "${path%/*}/" 2>&1) in *'Permission denied') fail 'Permission denied' ;; esac
	fail 'its folder does not exist; create that first'
fi
temp=$(mktemp "${path%/*}/.berth-XXXXXXXXXX") || exit
`

// putInPlace renames $temp to $path. Where the owner cannot be kept, the set-ID bits are not either.
const putInPlace = `
[ ! -d "$path" ] || fail 'it is a folder; give the path of a file'
if [ -e "$path" ]; then
	old=$(stat -c '%a %u %g' "$path" 2>/dev/null || stat -f '%Mp%Lp %u %g' "$path") || exit
	set -- $old
	mode=$1
	chown "$2:$3" "$temp" 2>/dev/null || { chgrp "$3" "$temp" 2>/dev/null; mode=$(printf %o "$((0$1 & 511))"); }
else
	mode=$(printf %o "$((mode & ~0$(umask)))")
fi
chmod "$mode" "$temp" && mv -f "$temp" "$path" && temp=`

// receive waits to be sent the content until sh, which may read ahead, has read the whole program.
// Input that ends early for any reason, a dropped connection included, fails the check of the size.
const receive = `say ready
cat >>"$temp" || { [ "$?" -lt 128 ] || fail 'it is larger than the user may write, or the copy was killed'; exit 1; }
[ "$(($(wc -c <"$temp")))" = "$size" ] || fail 'only a part of it arrived'`

// replacing returns code that puts what fill writes to $temp in a file's place.
func replacing(file remote.File, fill string) (string, error) {
	word, err := quotePath(file.Path)
	return fmt.Sprintf("%spath=%s size=%d mode=%d\n%s", inCLocale, word, file.Size, cmp.Or(file.Mode.Perm(), 0o666), makeTemp+fill+putInPlace), err
}

func (c *connection) Write(ctx context.Context, file remote.File, content io.Reader) error {
	what := fmt.Sprintf("%q could not be written", file.Path)
	if file.Size < 0 {
		return fmt.Errorf("%s: its size is not known", what)
	}
	// An empty file has no last byte to hold back.
	fill := receive
	if file.Size == 0 {
		fill = awaitConsent
	}
	code, err := replacing(file, fill)
	if err != nil {
		return err
	}
	ch, err := c.startChore(ctx, what, code, nil)
	if err != nil {
		return err
	}
	if !ch.await(ctx) {
		return ch.result(ctx)
	}
	// The content may block, and must not keep the step from ending.
	sourceErr := make(chan error, 1)
	go func() { sourceErr <- ch.upload(ctx, content, file.Size) }()
	select {
	case err := <-sourceErr:
		if err != nil {
			ch.abandon()
			return cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", what, err))
		}
	case <-ch.done:
	case <-ctx.Done():
	}
	return ch.result(ctx)
}

// awaitConsent goes on only when it is sent a line.
const awaitConsent = `say ready
read -r _ || exit`

// upload holds back the last byte, which makes the file whole, until the content has ended well.
// It returns the content's errors only: the chore's result tells why the host took no more.
func (ch *chore) upload(ctx context.Context, content io.Reader, size int64) error {
	buffer, last := make([]byte, 32<<10), byte('\n')
	for left := size; ; {
		n, err := content.Read(buffer)
		if left -= int64(n); left < 0 {
			return fmt.Errorf("its source has more than the %d bytes that were expected", size)
		}
		if left == 0 && n > 0 {
			n--
			last = buffer[n]
		}
		if !ch.took(buffer[:n]) {
			return nil
		}
		switch {
		case err == nil:
		case err != io.EOF: //nolint:errorlint // An error that wraps io.EOF is a failure.
			return err
		case left > 0:
			return fmt.Errorf("its source ended after %d of %d bytes", size-left, size)
		default:
			if ctx.Err() == nil && ch.took([]byte{last}) {
				_ = ch.CloseWrite()
			}
			return nil
		}
	}
}

func (ch *chore) took(data []byte) bool {
	_, err := ch.Write(data)
	return err == nil
}
