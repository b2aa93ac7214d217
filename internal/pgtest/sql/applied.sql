-- Has the reader of slot $1 applied everything up to LSN $2?
SELECT EXISTS (
    SELECT FROM pg_catalog.pg_replication_slots s
    JOIN pg_catalog.pg_stat_replication r ON r.pid = s.active_pid
    WHERE s.slot_name = $1 AND r.replay_lsn >= $2::pg_catalog.text::pg_catalog.pg_lsn
)
