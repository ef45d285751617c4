-- +goose Up
-- The runs that gc has pruned: wholly, or of their logs and spent plans.
CREATE TABLE pruned (
    run       TEXT PRIMARY KEY,
    whole     BOOLEAN NOT NULL,
    pruned_at BIGINT NOT NULL
);

-- Blobs that a process is using, and that no row may name yet. A hold lasts until it expires, and
-- for as long as its run has not ended. The digests * stand for all blobs.
CREATE TABLE holds (
    id      TEXT PRIMARY KEY,
    holder  TEXT NOT NULL,
    run     TEXT NOT NULL,
    expires BIGINT NOT NULL,
    digests TEXT NOT NULL
);
CREATE INDEX holds_by_holder ON holds (holder);

-- Nothing says which blobs the calls of a run that was interrupted before now have in their folders.
INSERT INTO holds (id, holder, run, expires, digests) SELECT id, id, id, 0, '*' FROM runs WHERE status = 'running';
