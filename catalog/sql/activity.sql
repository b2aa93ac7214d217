-- The first value stands still while no transaction writes. Slots come and go without one.
SELECT pg_catalog.pg_current_snapshot()::pg_catalog.text || pg_catalog.pg_postmaster_start_time()::pg_catalog.text,
       (SELECT coalesce(pg_catalog.string_agg(slot_name || coalesce(wal_status = 'lost', false), ',' ORDER BY slot_name), '')
        FROM pg_catalog.pg_replication_slots
        WHERE slot_type = 'logical' AND NOT temporary AND database = pg_catalog.current_database())
