-- The statistics of the tables in $1. Values are sent only for the columns that it
-- lists in always, and for those in if_few that have at most $2 different ones.
SELECT c.oid, c.reltuples::pg_catalog.float8, s.attname::pg_catalog.text,
       least(c.reltuples::pg_catalog.float8, 300 * coalesce(nullif(a.attstattarget, -1), pg_catalog.current_setting('default_statistics_target')::pg_catalog.int4)),
       s.null_frac::pg_catalog.float8, d.n,
       CASE WHEN v.sent THEN s.most_common_vals::pg_catalog.text::pg_catalog.text[] END,
       CASE WHEN v.sent THEN s.most_common_freqs::pg_catalog.float8[] END,
       CASE WHEN v.sent THEN s.histogram_bounds::pg_catalog.text::pg_catalog.text[] END
FROM pg_catalog.jsonb_to_recordset($1::pg_catalog.jsonb) AS wanted (oid pg_catalog.oid, first pg_catalog.bool, always pg_catalog.name[], if_few pg_catalog.name[])
JOIN pg_catalog.pg_class c USING (oid)
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
-- OFFSET 0 has the view searched by index for each table. A join would read all of it.
CROSS JOIN LATERAL (
    SELECT * FROM pg_catalog.pg_stats s
    WHERE s.schemaname = n.nspname AND s.tablename = c.relname AND s.inherited = (c.relkind = 'p') OFFSET 0
) s
JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attname = s.attname
CROSS JOIN LATERAL (SELECT (CASE WHEN s.n_distinct < 0 THEN -s.n_distinct * c.reltuples ELSE s.n_distinct END)::pg_catalog.float8) AS d (n)
CROSS JOIN LATERAL (SELECT s.attname = ANY (wanted.always) OR s.attname = ANY (wanted.if_few) AND d.n <= $2::pg_catalog.int4) AS v (sent)
-- Statistics outlive a TRUNCATE. Nor are they a first reading if VACUUM has since
-- counted many new rows: the sample was smaller than it seems.
WHERE c.reltuples > 0 AND NOT coalesce(
    greatest(pg_catalog.pg_stat_get_last_vacuum_time(c.oid), pg_catalog.pg_stat_get_last_autovacuum_time(c.oid))
        > greatest(pg_catalog.pg_stat_get_last_analyze_time(c.oid), pg_catalog.pg_stat_get_last_autoanalyze_time(c.oid))
    AND pg_catalog.pg_stat_get_mod_since_analyze(c.oid) > c.reltuples / 2 AND wanted.first, false)
