package hosts

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/berth-cd/berth/internal/step"
)

const (
	tailInterval = 500 * time.Millisecond
	// tailPiece is how much is read at once, and the longest line that is matched whole.
	tailPiece = 256 << 10
	// markSize is how much of what was read is compared, to notice that a file has been replaced.
	markSize = 256
)

// tail is how far a file has been read.
type tail struct {
	Path    string `json:"path"`
	Pattern string `json:"pattern"`
	// Mark is the bytes that end at Offset.
	Offset int64  `json:"offset"`
	Mark   []byte `json:"mark,omitempty"`
}

// markTails notes where the files end, so that no line of an earlier release counts.
func (c *command) markTails(ctx context.Context, env *step.Env, files []tailFile) (tails []tail, err error) {
	for _, file := range files {
		t := tail{Pattern: file.Pattern}
		if t.Path, err = c.locate(ctx, env, file.File); err != nil {
			return nil, err
		}
		whole, err := c.on.Read(ctx, t.Path, 0, 0)
		if err != nil {
			return nil, err
		}
		start := max(whole.Size-markSize, 0)
		end, err := c.on.Read(ctx, t.Path, start, markSize)
		if err != nil {
			return nil, err
		}
		t.Offset, t.Mark = start+int64(len(end.Content)), end.Content
		tails = append(tails, t)
	}
	return tails, nil
}

// await logs the file's new lines until one matches.
func (t tail) await(ctx context.Context, env *step.Env, on machine) error {
	pattern, err := regexp.Compile(t.Pattern)
	if err != nil {
		return err
	}
	env.Logf("Waiting for a line of %s that matches %s.", t.Path, t.Pattern)
	log := env.Log("")
	defer log.Close()
	var unfinished []byte
	for {
		fresh, anew, err := t.next(ctx, on)
		if ctx.Err() != nil {
			return fmt.Errorf("no new line of %s has matched %s", t.Path, t.Pattern)
		}
		if err != nil {
			return err
		}
		if anew {
			unfinished = nil
		}
		// The host itself notices, and acts on, a log that cannot be stored.
		_, _ = log.Write(fresh)
		for line := range bytes.Lines(append(unfinished, fresh...)) {
			if pattern.Match(bytes.TrimRight(line, "\r\n")) {
				return nil
			}
			if unfinished = nil; line[len(line)-1] != '\n' && len(line) < tailPiece {
				unfinished = bytes.Clone(line)
			}
		}
		if len(fresh) < tailPiece && !anew {
			select {
			case <-ctx.Done():
			case <-time.After(tailInterval):
			}
		}
	}
}

// next returns what has been added to the file. One that is no longer what was read is begun anew.
func (t *tail) next(ctx context.Context, on machine) (fresh []byte, anew bool, err error) {
	marked := int64(len(t.Mark))
	read, err := on.Read(ctx, t.Path, t.Offset-marked, marked+tailPiece)
	if err != nil {
		return nil, false, err
	}
	fresh, same := bytes.CutPrefix(read.Content, t.Mark)
	if !same {
		t.Offset, t.Mark = 0, nil
		return nil, true, nil
	}
	t.Offset, t.Mark = t.Offset+int64(len(fresh)), read.Content[max(len(read.Content)-markSize, 0):]
	return fresh, false, nil
}
