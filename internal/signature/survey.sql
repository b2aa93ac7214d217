-- For each table of $1: a stamp that changes with its statistics, a guess at its
-- rows, and whose statistics pg_stats hides. It opens no table, so it waits for no lock.
SELECT c.oid,
       CASE WHEN pg_catalog.pg_is_in_recovery() OR NOT pg_catalog.current_setting('track_counts')::pg_catalog.bool
            -- No ANALYZE is counted here, so every table is read once an hour.
            THEN pg_catalog.concat(c.reltuples, ' ', pg_catalog.date_trunc('hour', pg_catalog.now()))
            ELSE pg_catalog.concat(greatest(pg_catalog.pg_stat_get_last_analyze_time(c.oid), pg_catalog.pg_stat_get_last_autoanalyze_time(c.oid)))
       END,
       greatest(c.reltuples::pg_catalog.float8, pg_catalog.pg_stat_get_live_tuples(c.oid)),
       coalesce(c.relrowsecurity AND pg_catalog.row_security_active(c.oid) OR NOT pg_catalog.has_any_column_privilege(c.oid, 'SELECT'), true),
       CASE WHEN NOT pg_catalog.has_table_privilege(c.oid, 'SELECT') AND pg_catalog.has_any_column_privilege(c.oid, 'SELECT') THEN ARRAY(
           SELECT a.attname::pg_catalog.text FROM pg_catalog.pg_attribute a
           WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT pg_catalog.has_column_privilege(c.oid, a.attnum, 'SELECT') ORDER BY a.attnum)
       END
FROM pg_catalog.unnest($1::pg_catalog.oid[]) AS wanted (oid) JOIN pg_catalog.pg_class c USING (oid)
