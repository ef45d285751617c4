package winrm

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
)

const (
	maxRead = 4 << 20
	// chunkSize makes a field that just fits in one Send.
	chunkSize = (maxInput - len("\r\n")) / 4 * 3
)

func (c *connection) Read(ctx context.Context, path string, offset, limit int64) (remote.Excerpt, error) {
	if offset < 0 || limit < 0 {
		return remote.Excerpt{}, fmt.Errorf("cannot read %s: the offset or the limit is negative", path)
	}
	fields, err := c.onFile(ctx, path, job{program: "read", fields: []string{decimal(offset), decimal(min(limit, maxRead))}})
	if err != nil || len(fields) < 2 {
		return remote.Excerpt{}, explain(err, "cannot read "+path)
	}
	size, err := strconv.ParseInt(fields[0], 10, 64)
	if err != nil {
		return remote.Excerpt{}, errReplyGarbled
	}
	return remote.Excerpt{Exists: true, Size: size, Content: []byte(fields[1])}, nil
}

func (c *connection) Remove(ctx context.Context, path string) error {
	_, err := c.onFile(ctx, path, job{program: "remove"})
	return explain(err, "cannot remove "+path)
}

func (c *connection) Write(ctx context.Context, file remote.File, content io.Reader) error {
	if file.Size < 0 {
		return fmt.Errorf("cannot write %s: its size is not known", file.Path)
	}
	_, err := c.onFile(ctx, file.Path, job{program: "write", fields: []string{decimal(file.Size)}, more: upload(file, content)})
	return explain(err, "cannot write "+file.Path)
}

// upload sends the content, an empty field and a hash. Without that hash the host keeps nothing.
func upload(file remote.File, content io.Reader) feeder {
	return func(send func([]byte, bool) error) error {
		hash, chunk := sha256.New(), make([]byte, chunkSize)
		var line []byte
		for sent := int64(0); ; {
			n, err := fill(content, chunk)
			sent += int64(n)
			switch {
			case err != nil && err != io.EOF: //nolint:errorlint // One that only wraps EOF is a failure.
				return fmt.Errorf("cannot write %s: %w", file.Path, err)
			case sent > file.Size:
				return fmt.Errorf("cannot write %s: its source has more than the %d bytes that it announced", file.Path, file.Size)
			case err != nil && sent < file.Size:
				return fmt.Errorf("cannot write %s: its source ended after %d of %d bytes", file.Path, sent, file.Size)
			}
			hash.Write(chunk[:n])
			if line = line[:0]; n > 0 {
				line = appendField(line, chunk[:n])
			}
			if err != nil {
				return send(appendField(appendField(line, nil), hex.AppendEncode(nil, hash.Sum(nil))), true)
			}
			if err := send(line, false); err != nil {
				return err
			}
		}
	}
}

// fill is io.ReadFull, except that it neither drops nor changes the reader's error.
func fill(from io.Reader, buffer []byte) (filled int, err error) {
	for filled < len(buffer) && err == nil {
		var n int
		n, err = from.Read(buffer[filled:])
		filled += n
	}
	return filled, err
}

// onFile runs a job whose first field is a path.
func (c *connection) onFile(ctx context.Context, path string, j job) ([]string, error) {
	if err := refuseUnlessText(fmt.Sprintf("the path %q", path), path); err != nil {
		return nil, err
	}
	j.fields = append([]string{path}, j.fields...)
	return c.ask(ctx, j)
}

// explain words a program's failure, and leaves other errors as they are.
func explain(err error, failed string) error {
	reported, ok := errors.AsType[hostError](err)
	if !ok {
		return err
	}
	switch reported.kind {
	case "denied":
		return step.Fail(step.Authorization, "%s: access is denied; give the user the permission, and check that the file is not read-only", failed)
	case "no-folder":
		return fmt.Errorf("%s: the folder %s does not exist; create it first", failed, reported.detail)
	case "folder":
		return fmt.Errorf("%s: it is a folder; name a file", failed)
	case "size":
		return fmt.Errorf("%s: %s bytes arrived, which is not the size that the source gave; try again, or check the source", failed, reported.detail)
	case "checksum":
		return fmt.Errorf("%s: what arrived has the checksum %s, which is not the source's; try again, or check the source", failed, reported.detail)
	}
	return fmt.Errorf("%s: %w", failed, err)
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }
