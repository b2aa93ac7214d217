SELECT slot_name, active, coalesce(confirmed_flush_lsn, '0/0')::pg_catalog.text,
       coalesce(restart_lsn, '0/0')::pg_catalog.text, coalesce(wal_status = 'lost', false)
FROM pg_catalog.pg_replication_slots
WHERE slot_type = 'logical' AND NOT temporary AND database = pg_catalog.current_database()
ORDER BY slot_name
