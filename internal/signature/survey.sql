-- For each table of $1: a stamp that changes with its statistics, a guess at its
-- rows, and whose statistics pg_stats hides. It opens no table, so it waits for no lock.
-- Asking for a right costs a look-up for each table or column. So one table answers for all
-- with its owner and grants, and columns are asked about only where one has a grant of its own.
WITH wanted AS MATERIALIZED (
    SELECT c.oid, c.reltuples, c.relrowsecurity, pg_catalog.concat(c.relowner, c.relacl) AS grants
    FROM pg_catalog.pg_class c WHERE c.oid IN (SELECT pg_catalog.unnest($1::pg_catalog.oid[]))
), alike AS MATERIALIZED (
    SELECT grants, pg_catalog.has_table_privilege(pg_catalog.min(oid), 'SELECT') AS whole FROM wanted GROUP BY grants
), rights AS MATERIALIZED (
    SELECT oid, reltuples, relrowsecurity, whole,
           NOT whole AND oid IN (SELECT attrelid FROM pg_catalog.pg_attribute WHERE attacl IS NOT NULL)
                     AND pg_catalog.has_any_column_privilege(oid, 'SELECT') AS partly
    -- The table that answers may have been dropped just now.
    FROM (SELECT oid, reltuples, relrowsecurity, coalesce(whole, pg_catalog.has_table_privilege(oid, 'SELECT')) AS whole
          FROM wanted JOIN alike USING (grants)) each
)
SELECT c.oid,
       CASE WHEN pg_catalog.pg_is_in_recovery() OR NOT (SELECT pg_catalog.current_setting('track_counts')::pg_catalog.bool)
            -- No ANALYZE is counted here, so every table is read once an hour.
            THEN pg_catalog.concat(c.reltuples, ' ', pg_catalog.date_trunc('hour', pg_catalog.now()))
            ELSE pg_catalog.concat(greatest(pg_catalog.pg_stat_get_last_analyze_time(c.oid), pg_catalog.pg_stat_get_last_autoanalyze_time(c.oid)))
       END,
       greatest(c.reltuples::pg_catalog.float8, pg_catalog.pg_stat_get_live_tuples(c.oid)),
       coalesce(c.relrowsecurity AND pg_catalog.row_security_active(c.oid) OR NOT (c.whole OR c.partly), true),
       CASE WHEN c.partly THEN ARRAY(
           SELECT a.attname::pg_catalog.text FROM pg_catalog.pg_attribute a
           WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT pg_catalog.has_column_privilege(c.oid, a.attnum, 'SELECT') ORDER BY a.attnum)
       END
FROM rights c
