-- A SubscriberReading, or null. Parameters: the subscription's name; the query
-- for its counters. Columns that only later versions have are taken from the
-- row as JSON.
WITH worker AS MATERIALIZED (
    SELECT w.*, pg_catalog.to_jsonb(w) AS later FROM pg_catalog.pg_stat_get_subscription(NULL) w
)
SELECT COALESCE((
    SELECT pg_catalog.json_build_object(
        'OID', s.oid::bigint,
        'Started', pg_catalog.pg_postmaster_start_time(),
        'Enabled', s.subenabled,
        'Worker', (
            SELECT pg_catalog.json_build_object(
                'PID', w.pid,
                'Received', w.received_lsn,
                'Acknowledged', w.latest_end_lsn,
                'XID', a.backend_xid::text::bigint,
                -- The lock manager is asked unless it is plain that the worker waits for something else.
                'Blockers', CASE WHEN a.wait_event_type = 'Lock' OR a.backend_start IS NULL
                    THEN NULLIF(pg_catalog.pg_blocking_pids(w.pid), '{}') END)
            FROM worker w
            LEFT JOIN LATERAL pg_catalog.pg_stat_get_activity(w.pid) a ON true
            WHERE w.subid = s.oid AND w.relid IS NULL AND w.later ->> 'leader_pid' IS NULL
                AND COALESCE(w.later ->> 'worker_type', 'apply') = 'apply'
            LIMIT 1),
        'Syncs', (
            SELECT pg_catalog.json_agg(pg_catalog.json_build_object(
                'name', pg_catalog.quote_ident(n.nspname) || '.' || pg_catalog.quote_ident(c.relname),
                'state', CASE r.srsubstate WHEN 'i' THEN 'waiting' WHEN 'd' THEN 'copying' WHEN 'f' THEN 'copied' ELSE 'synchronized' END,
                'PID', (SELECT pg_catalog.min(w.pid) FROM worker w WHERE w.subid = s.oid AND w.relid = r.srrelid)))
            FROM pg_catalog.pg_subscription_rel r
            JOIN pg_catalog.pg_class c ON c.oid = r.srrelid
            JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
            WHERE r.srsubid = s.oid AND r.srsubstate <> 'r'),
        'SyncRoom', GREATEST(0, LEAST(
            pg_catalog.current_setting('max_sync_workers_per_subscription')::int
                - (SELECT pg_catalog.count(*) FROM worker w WHERE w.subid = s.oid AND w.relid IS NOT NULL),
            pg_catalog.current_setting('max_logical_replication_workers')::int - (SELECT pg_catalog.count(*) FROM worker))),
        'Counters', (%[2]s),
        'RetryInterval', (EXTRACT(epoch FROM pg_catalog.current_setting('wal_retrieve_retry_interval')::interval) * 1e9)::bigint,
        'OriginHidden', NOT pg_catalog.has_function_privilege('pg_catalog.pg_show_replication_origin_status()', 'EXECUTE'))
    FROM pg_catalog.pg_subscription s
    JOIN pg_catalog.pg_database d ON d.oid = s.subdbid
    WHERE s.subname::text = %[1]s AND d.datname = pg_catalog.current_database()
), 'null')
