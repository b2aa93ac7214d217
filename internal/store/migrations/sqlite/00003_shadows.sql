-- +goose Up

-- The latest shadow comparisons of contracts' readers, by the database that they ran on.
CREATE TABLE shadows (
    system_id TEXT NOT NULL,
    database  TEXT NOT NULL,
    body      TEXT NOT NULL,
    PRIMARY KEY (system_id, database)
) STRICT;
