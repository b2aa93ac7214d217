-- The publisher's state as one JSON object. It needs no right beyond LOGIN, and
-- leaves no setting behind in a pooler. Parameters: the session's name, which
-- its slots and walsenders carry; lock_timeout in milliseconds.
SET LOCAL lock_timeout = %[2]d;
SET LOCAL search_path = pg_catalog, pg_temp;
WITH slot AS (
    SELECT active, wal_status, restart_lsn, pg_catalog.starts_with(slot_name::text, %[1]s) AS ours
    FROM pg_catalog.pg_replication_slots
)
SELECT pg_catalog.json_build_object(
    'version', pg_catalog.current_setting('server_version_num')::int,
    'wal_level', pg_catalog.current_setting('wal_level'),
    'wal_end', CASE WHEN pg_catalog.pg_is_in_recovery() THEN pg_catalog.pg_last_wal_replay_lsn() ELSE pg_catalog.pg_current_wal_lsn() END,
    'restart', (SELECT pg_catalog.min(restart_lsn) FROM slot WHERE ours),
    'slots', pg_catalog.current_setting('max_replication_slots')::int
        - (SELECT pg_catalog.count(*) FROM slot WHERE NOT ours),
    'walsenders', pg_catalog.current_setting('max_wal_senders')::int
        - (SELECT pg_catalog.count(*) FROM pg_catalog.pg_stat_replication WHERE application_name IS DISTINCT FROM %[1]s)
        - (SELECT pg_catalog.count(*) FROM slot WHERE NOT ours AND NOT active AND wal_status IS DISTINCT FROM 'lost'),
    'writers', (SELECT pg_catalog.json_agg(xid::text::bigint) FROM (
        SELECT backend_xid FROM pg_catalog.pg_stat_activity WHERE backend_xid IS NOT NULL
        UNION ALL SELECT transaction FROM pg_catalog.pg_prepared_xacts) AS writer (xid)),
    'waiting', (SELECT pg_catalog.json_agg(pid) FROM pg_catalog.pg_stat_activity
        WHERE application_name = %[1]s AND pg_catalog.lower(wait_event COLLATE "C") = 'walsenderwaitforwal'),
    'publications', (SELECT pg_catalog.json_agg(pubname) FROM pg_catalog.pg_publication)
)
