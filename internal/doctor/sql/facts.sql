-- The role and the server's settings as one JSON object. Slots and walsenders
-- are counted as the stream's guard counts them, so a running daemon's are free.
WITH slot AS (
    SELECT active, wal_status FROM pg_catalog.pg_replication_slots
    WHERE NOT (temporary AND pg_catalog.starts_with(slot_name::text, 'schemalag_'))
), sender AS (
    SELECT FROM pg_catalog.pg_stat_replication WHERE pg_catalog.starts_with(application_name, 'schemalag_') IS NOT TRUE
)
SELECT pg_catalog.json_build_object(
    'pid', pg_catalog.pg_backend_pid(),
    'role', rolname, 'superuser', rolsuper, 'inherit', rolinherit,
    'rds', pg_catalog.to_regrole('rds_replication') IS NOT NULL,
    'monitor', pg_catalog.pg_has_role('pg_monitor', 'USAGE'),
    'origin_view', pg_catalog.has_table_privilege('pg_catalog.pg_replication_origin_status', 'SELECT'),
    'origin_function', pg_catalog.has_function_privilege('pg_catalog.pg_show_replication_origin_status()', 'EXECUTE'),
    'commit_times', pg_catalog.current_setting('track_commit_timestamp')::bool,
    'standby', pg_catalog.pg_is_in_recovery(),
    'wal_level', pg_catalog.current_setting('wal_level'),
    'wal_limit', pg_catalog.current_setting('max_slot_wal_keep_size'),
    'max_slots', pg_catalog.current_setting('max_replication_slots')::int,
    'slots', (SELECT pg_catalog.count(*) FROM slot),
    'max_senders', pg_catalog.current_setting('max_wal_senders')::int,
    'senders', (SELECT pg_catalog.count(*) FROM sender),
    'idle_slots', (SELECT pg_catalog.count(*) FROM slot WHERE NOT active AND wal_status IS DISTINCT FROM 'lost')
)
FROM pg_catalog.pg_roles
WHERE rolname = current_user
