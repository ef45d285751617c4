package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/berth-cd/berth/internal/source"
)

type digest [sha256.Size]byte

func compareDigests(a, b digest) int { return bytes.Compare(a[:], b[:]) }

const digestLength = 2 * sha256.Size

// reach says how a blob was reached. A later one overrides an earlier.
type reach byte

const (
	unreached reach = iota
	// shallow is from a revision of a pruned run, which keeps all that it names but snapshots.
	shallow
	// passedOver is a snapshot that was reached only so.
	passedOver
	deep
)

// marks are the blobs that there were when gc read the rows, and which of them are needed.
// They take 33 bytes for each, whatever its size.
type marks struct {
	digests []digest
	reached []reach
	// unread are those whose content has yet to be searched.
	unread []int32
	// all says that none may go.
	all bool
}

func (m *marks) list(ctx context.Context, view *Store) error {
	count, _, err := one(ctx, view, column[int], `SELECT COUNT(*) FROM blobs`)
	if err != nil {
		return err
	}
	m.digests, m.reached = make([]digest, 0, count), make([]reach, count)
	err = forEach(ctx, view, func(rows Rows) error {
		text, err := column[[]byte](rows)
		for d := range digestsIn(text) {
			m.digests = append(m.digests, d)
		}
		return err
	}, `SELECT digest FROM blobs`)
	slices.SortFunc(m.digests, compareDigests)
	return err
}

// digestsIn yields every 64 hex digits in a row, even within a longer run of them.
func digestsIn(text []byte) iter.Seq[digest] {
	return func(yield func(digest) bool) {
		run := 0
		for i, c := range text {
			if run++; (c < '0' || c > '9') && (c < 'a' || c > 'f') {
				run = 0
			}
			if run < digestLength {
				continue
			}
			var d digest
			_, _ = hex.Decode(d[:], text[i+1-digestLength:i+1]) // They are all hex digits.
			if !yield(d) {
				return
			}
		}
	}
}

// places yields the index of each blob that a text names.
func (m *marks) places(text []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for d := range digestsIn(text) {
			if i, known := slices.BinarySearchFunc(m.digests, d, compareDigests); known && !yield(i) {
				return
			}
		}
	}
}

// search marks the blobs that a text names.
func (m *marks) search(text []byte, how reach) {
	for i := range m.places(text) {
		if m.reached[i] < how {
			m.reached[i], m.unread = how, append(m.unread, int32(i))
		}
	}
}

func (m *marks) isGarbage(i int) bool {
	return !m.all && (m.reached[i] == unreached || m.reached[i] == passedOver)
}

func (m *marks) namesGarbage(text []byte) bool {
	for i := range m.places(text) {
		if m.isGarbage(i) {
			return true
		}
	}
	return false
}

func (m *marks) name(i int) string { return hex.EncodeToString(m.digests[i][:]) }

// follow searches the marked blobs, and so on, one in memory at a time.
func (m *marks) follow(ctx context.Context, s *Store) error {
	for len(m.unread) > 0 {
		names := make([]any, min(len(m.unread), blobsPerStatement))
		for n := range names {
			names[n] = m.name(int(m.unread[n]))
		}
		err := forEach(ctx, s, func(rows Rows) error {
			var name, sealed []byte
			if err := rows.Scan(&name, &sealed); err != nil {
				return err
			}
			content, err := s.key.Open("blob "+string(name), sealed)
			if err != nil {
				return fmt.Errorf("reading the blob %s: %w", name, err)
			}
			for i := range m.places(name) {
				if m.reached[i] != deep && isSnapshot(content) {
					m.reached[i] = passedOver
				} else {
					m.search(content, m.reached[i])
				}
			}
			return nil
		}, `SELECT digest, content FROM blobs WHERE digest IN `+placeholders(len(names), len(names)), names...)
		if err != nil {
			return err
		}
		m.unread = m.unread[len(names):]
	}
	return nil
}

// isSnapshot is true only for exactly what source stores for a folder. If in doubt, a blob is kept.
func isSnapshot(content []byte) bool {
	var entries []source.Entry
	if !bytes.HasPrefix(content, []byte(`[{"name":`)) || json.Unmarshal(content, &entries) != nil {
		return false
	}
	again, err := json.Marshal(entries)
	return err == nil && bytes.Equal(again, content) && !slices.ContainsFunc(entries, func(e source.Entry) bool {
		return e.Link == "" && (e.Mode == 0 || len(e.Blob)+len(e.Manifest) != digestLength)
	})
}
