-- +goose Up

-- Each pair's latest result, for the pages of all daemons that share the state.
CREATE TABLE statuses (
    pair TEXT PRIMARY KEY,
    at   INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT;

-- The WAL that a subscription's slot and the watcher's retain, in bytes.
CREATE TABLE wal_samples (
    pair   TEXT NOT NULL,
    link   TEXT NOT NULL,
    at     INTEGER NOT NULL,
    theirs INTEGER NOT NULL,
    ours   INTEGER NOT NULL,
    PRIMARY KEY (pair, link, at)
) STRICT;
