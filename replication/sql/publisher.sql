-- A PublisherReading. Parameter: the slot's name. Columns that only later
-- versions have are taken from the row as JSON.
WITH slot AS MATERIALIZED (
    SELECT pg_catalog.json_build_object(
        'name', s.slot_name,
        'active', s.active,
        'confirmed', s.confirmed_flush_lsn,
        'restart', s.restart_lsn,
        'lost', s.wal_status = 'lost' OR later ->> 'invalidation_reason' IS NOT NULL OR later ->> 'conflicting' = 'true',
        'WALStatus', s.wal_status,
        'LostBecause', later -> 'invalidation_reason',
        'SafeWAL', s.safe_wal_size,
        'TwoPhase', s.two_phase,
        'Failover', later -> 'failover',
        'Synced', later -> 'synced',
        'Released', later -> 'inactive_since',
        'Decoded', stats.total_txns,
        'Reset', stats.stats_reset
    ) AS reading
    FROM pg_catalog.pg_replication_slots s, pg_catalog.to_jsonb(s) AS later,
        pg_catalog.pg_stat_get_replication_slot(s.slot_name::text) AS stats
    WHERE s.slot_name::text = %[1]s AND s.database = pg_catalog.current_database()
)
-- The slot comes first, so that it is never past the end of the log.
SELECT pg_catalog.json_build_object(
    'Slot', (SELECT reading FROM slot),
    'Started', pg_catalog.pg_postmaster_start_time(),
    'Flushed', CASE WHEN pg_catalog.pg_is_in_recovery() THEN pg_catalog.pg_last_wal_replay_lsn() ELSE pg_catalog.pg_current_wal_flush_lsn() END,
    'Inserted', CASE WHEN pg_catalog.pg_is_in_recovery() THEN '0/0' ELSE pg_catalog.pg_current_wal_insert_lsn() END,
    'Timeline', CASE WHEN NOT pg_catalog.pg_is_in_recovery()
        THEN ('x' || pg_catalog.left(pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_flush_lsn()), 8))::bit(32)::bigint END,
    'MaxSlotWAL', GREATEST(-1, pg_catalog.pg_size_bytes(pg_catalog.current_setting('max_slot_wal_keep_size')))
)
