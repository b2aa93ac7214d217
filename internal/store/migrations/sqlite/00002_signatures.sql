-- +goose Up

-- What is kept of each published table's columns. It holds no value of a row.
CREATE TABLE signatures (
    pair        TEXT NOT NULL,
    schema_name TEXT NOT NULL,
    table_name  TEXT NOT NULL,
    -- Equal while there is nothing new to look at.
    stamp       TEXT NOT NULL,
    -- Set if the role may not see all of its statistics.
    hidden      INTEGER NOT NULL,
    body        TEXT NOT NULL,
    PRIMARY KEY (pair, schema_name, table_name)
) STRICT;

-- The questions that signatures have raised.
CREATE TABLE questions (
    pair     TEXT NOT NULL,
    asked_at INTEGER NOT NULL,
    -- Equal for the same question about the same database, whichever pair asks.
    subject  TEXT NOT NULL,
    body     TEXT NOT NULL,
    PRIMARY KEY (pair, asked_at, subject)
) STRICT;
CREATE INDEX questions_by_subject ON questions (subject, asked_at);
