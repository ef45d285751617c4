package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"time"
)

// quickRewrite is the most data that SQLite surely rewrites before those who wait for it give up.
const quickRewrite = 256 << 20

// FileSize is the size of SQLite's files, or 0 on PostgreSQL.
func (s *Store) FileSize() (size int64) {
	for _, suffix := range []string{"", "-wal"} {
		if info, err := os.Stat(s.Home.database() + suffix); err == nil && s.URL == "" {
			size += info.Size()
		}
	}
	return size
}

// Shrink gives SQLite's free pages back to the file system. PostgreSQL reuses its own.
func (s *Store) Shrink(ctx context.Context) error {
	if s.URL != "" {
		return nil
	}
	// The connection's settings are changed, so it is not one of the store's.
	connections, err := s.Connect(ctx)
	if err != nil {
		return err
	}
	defer connections.Close()
	db := connections.SQL
	db.SetMaxOpenConns(1)
	var incremental bool
	var free, used int64
	err = db.QueryRowContext(ctx, `SELECT auto_vacuum = 2, freelist_count, (page_count - freelist_count) * page_size
		FROM pragma_auto_vacuum, pragma_freelist_count, pragma_page_count, pragma_page_size`).Scan(&incremental, &free, &used)
	switch {
	case err != nil || free == 0:
	case incremental:
		err = s.vacuumInSteps(ctx, db, free)
	default:
		err = s.rewrite(ctx, db, used)
	}
	if err == nil {
		// Writers wait for as long as this does for readers. If it gives up, a later checkpoint cuts the file.
		_, err = db.ExecContext(ctx, `PRAGMA busy_timeout = 1000; PRAGMA wal_checkpoint(TRUNCATE)`)
	}
	return err
}

// rewrite keeps all writers out, and leaves a file that can be shrunk in steps from then on.
func (s *Store) rewrite(ctx context.Context, db *sql.DB, used int64) error {
	if driven, _ := os.ReadDir(s.Home.path("owners")); used > quickRewrite {
		for _, run := range driven {
			if s.Home.Claimed(run.Name()) {
				return errors.New("the first time, that means rewriting it, which would hold up the runs that are at work; run `berth gc` again when none is")
			}
		}
	}
	_, err := db.ExecContext(ctx, `PRAGMA auto_vacuum = INCREMENTAL; VACUUM`)
	return err
}

func (s *Store) vacuumInSteps(ctx context.Context, db *sql.DB, free int64) error {
	const pages = 4096
	for ; free > 0; free -= pages {
		started := time.Now()
		// It frees one page for each row that is read.
		err := forEach(ctx, &Store{q: sqlQuerier{db}, database: s.database}, func(Rows) error { return nil }, fmt.Sprintf(`PRAGMA incremental_vacuum(%d)`, pages))
		if err != nil {
			return err
		}
		s.giveWay(started)
	}
	return nil
}
