-- Have the readers of all slots $1 applied everything up to LSN $2?
SELECT pg_catalog.count(*) = pg_catalog.cardinality($1::pg_catalog.text[])
FROM pg_catalog.pg_replication_slots s JOIN pg_catalog.pg_stat_replication r ON r.pid = s.active_pid
WHERE s.slot_name = ANY ($1::pg_catalog.text[]) AND r.replay_lsn >= $2::pg_catalog.text::pg_catalog.pg_lsn
