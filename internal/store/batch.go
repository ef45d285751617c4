package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/source"
)

// A batch is written at either size, which bounds its memory and how long it keeps other writers out.
const (
	batchBlobs = 2000
	batchBytes = 8 << 20
)

const blobsPerStatement = 50

// Batch implements source.Batcher, with one transaction for many blobs.
func (s *Store) Batch(ctx context.Context, work func(source.Blobs) error) error {
	b := &batch{store: s, pending: map[string][]byte{}}
	if err := work(b); err != nil {
		return err
	}
	return b.flush(ctx)
}

type batch struct {
	store   *Store
	pending map[string][]byte
	size    int
}

func (b *batch) PutBlob(ctx context.Context, content []byte) (string, error) {
	if len(content) >= batchBytes {
		return b.store.PutBlob(ctx, content)
	}
	digest := b.store.key.Digest(content)
	b.pending[digest] = content
	if b.size += len(content); b.size < batchBytes && len(b.pending) < batchBlobs {
		return digest, nil
	}
	return digest, b.flush(ctx)
}

func (b *batch) Blob(ctx context.Context, digest string) ([]byte, error) {
	if content, isPending := b.pending[digest]; isPending {
		return content, nil
	}
	return b.store.Blob(ctx, digest)
}

// flush looks up and seals before it takes the write lock. It asks about many blobs at a time, as
// the database may be far away, and writes them in order, so that two batches cannot deadlock.
func (b *batch) flush(ctx context.Context) error {
	pending := slices.Sorted(maps.Keys(b.pending))
	if err := b.store.hold(ctx, pending...); err != nil {
		return err
	}
	var rows []any
	for digests := range slices.Chunk(pending, blobsPerStatement) {
		args := make([]any, len(digests))
		for i, digest := range digests {
			args[i] = digest
		}
		stored, err := all(ctx, b.store, column[string], `SELECT digest FROM blobs WHERE digest IN `+placeholders(len(args), len(args)), args...)
		if err != nil {
			return err
		}
		for _, digest := range digests {
			if !slices.Contains(stored, digest) {
				rows = append(rows, digest, b.store.sealBlob(digest, b.pending[digest]))
			}
		}
	}
	clear(b.pending)
	if b.size = 0; len(rows) == 0 {
		return nil
	}
	return b.store.unfenced().transact(ctx, unordered, func(tx *Store) error {
		for args := range slices.Chunk(rows, 2*blobsPerStatement) {
			if err := tx.exec(ctx, `INSERT INTO blobs (digest, content) VALUES `+placeholders(len(args), 2)+` ON CONFLICT DO NOTHING`, args...); err != nil {
				return err
			}
		}
		return nil
	})
}

// placeholders returns count parameters in groups of width: ($1, $2), ($3, $4).
func placeholders(count, width int) string {
	var text strings.Builder
	for i := range count {
		switch {
		case i == 0:
		case i%width == 0:
			text.WriteString("), (")
		default:
			text.WriteString(", ")
		}
		fmt.Fprintf(&text, "$%d", i+1)
	}
	return "(" + text.String() + ")"
}
