-- Begins a reading. Statements that are sent together are one transaction, so
-- nothing stays behind in a pooler.
SET TRANSACTION READ ONLY;
SET LOCAL lock_timeout = '1s';
SET LOCAL statement_timeout = '10s';
SET LOCAL search_path = pg_catalog, pg_temp;
SET LOCAL jit = off;
