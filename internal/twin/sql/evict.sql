-- Ends the sessions in database $1, and tells whether there were none.
SELECT pg_catalog.count(pg_catalog.pg_terminate_backend(pid)) = 0 FROM pg_catalog.pg_stat_activity WHERE datname = $1
