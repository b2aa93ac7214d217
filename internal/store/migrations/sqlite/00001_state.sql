-- Times are microseconds since 1970, in UTC. A column named body holds JSON.

-- +goose Up

-- The links that have been judged at least once.
CREATE TABLE links (
    pair       TEXT NOT NULL,
    name       TEXT NOT NULL,
    sighted_at INTEGER NOT NULL,
    PRIMARY KEY (pair, name)
) STRICT;

CREATE TABLE threads (
    id      TEXT PRIMARY KEY,
    pair    TEXT NOT NULL,
    link    TEXT NOT NULL,
    told_at INTEGER NOT NULL,
    closed  INTEGER NOT NULL
) STRICT;
CREATE INDEX threads_by_pair ON threads (pair, closed);

CREATE TABLE incidents (
    id       TEXT PRIMARY KEY,
    pair     TEXT NOT NULL,
    thread   TEXT NOT NULL,
    since    INTEGER NOT NULL,
    ended_at INTEGER,
    finding  TEXT NOT NULL,
    -- Set once it is closed or dropped.
    final    INTEGER NOT NULL,
    body     TEXT NOT NULL
) STRICT;
CREATE INDEX incidents_by_pair ON incidents (pair, ended_at);
CREATE INDEX incidents_by_finding ON incidents (finding, final);

-- Counted up with every change of a pair's links, threads or incidents.
CREATE TABLE revisions (
    pair     TEXT PRIMARY KEY,
    revision INTEGER NOT NULL
) STRICT;

-- What the rerun oracle keeps until the incident is final. It may hold values of rows.
CREATE TABLE exhibits (
    incident TEXT PRIMARY KEY REFERENCES incidents ON DELETE CASCADE,
    content  BLOB NOT NULL
) STRICT;

CREATE TABLE events (
    id       INTEGER PRIMARY KEY,
    incident TEXT NOT NULL REFERENCES incidents ON DELETE CASCADE,
    at       INTEGER NOT NULL,
    kind     TEXT NOT NULL,
    note     TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_incident ON events (incident);

-- An id is never used again: a row may be withdrawn while it is being sent.
CREATE TABLE outbox (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    notifier TEXT NOT NULL,
    thread   TEXT NOT NULL,
    kind     TEXT NOT NULL,
    body     TEXT NOT NULL
) STRICT;
CREATE INDEX outbox_by_notifier ON outbox (notifier, id, thread);
CREATE INDEX outbox_by_thread ON outbox (thread, kind);

-- What a notifier needs to continue a thread.
CREATE TABLE conversations (
    thread   TEXT NOT NULL REFERENCES threads ON DELETE CASCADE,
    notifier TEXT NOT NULL,
    handle   TEXT NOT NULL,
    PRIMARY KEY (thread, notifier)
) STRICT;

CREATE TABLE acks (
    finding TEXT PRIMARY KEY,
    at      INTEGER NOT NULL,
    body    TEXT NOT NULL
) STRICT;

-- One row, counted up with every change of acks.
CREATE TABLE ack_revision (revision INTEGER NOT NULL) STRICT;
INSERT INTO ack_revision VALUES (0);

CREATE TABLE memories (
    pair TEXT PRIMARY KEY,
    body TEXT NOT NULL
) STRICT;

-- Snapshot files, in gzip, each with one side and without what its digest omits.
CREATE TABLE catalogs (
    digest TEXT PRIMARY KEY,
    file   BLOB NOT NULL
) STRICT;

CREATE TABLE snapshots (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    pair      TEXT NOT NULL,
    side      TEXT NOT NULL,
    label     TEXT,
    taken_at  INTEGER NOT NULL,
    digest    TEXT NOT NULL REFERENCES catalogs,
    address   TEXT NOT NULL,
    dbname    TEXT NOT NULL,
    system_id TEXT NOT NULL,
    body      TEXT NOT NULL,
    UNIQUE (label, pair, side)
) STRICT;
CREATE INDEX snapshots_by_pair ON snapshots (pair, side, id);
CREATE INDEX snapshots_by_digest ON snapshots (digest);
