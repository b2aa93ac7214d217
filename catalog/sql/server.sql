SELECT pg_catalog.current_database(),
       d.oid,
       pg_catalog.pg_encoding_to_char(d.encoding),
       {{if ge .Major 17}}d.datlocprovider::pg_catalog.text || ':' || coalesce(d.datlocale, d.datcollate)
       {{else if ge .Major 15}}d.datlocprovider::pg_catalog.text || ':' || coalesce(d.daticulocale, d.datcollate)
       {{else}}'c:' || d.datcollate{{end}},
       (SELECT reset_val FROM pg_catalog.pg_settings WHERE name = 'TimeZone'),
       pg_catalog.current_setting('lc_monetary'),
       pg_catalog.current_setting('wal_level'),
       pg_catalog.pg_is_in_recovery(),
       pg_catalog.current_setting('max_prepared_transactions') <> '0',
       {{template "end of log"}},
       pg_catalog.has_function_privilege('pg_catalog.pg_control_system()', 'EXECUTE'),
       -- Recovery from a crash resets the statistics, though the postmaster may live on.
       pg_catalog.concat(pg_catalog.pg_postmaster_start_time(), pg_catalog.pg_stat_get_bgwriter_stat_reset_time()),
       pg_catalog.pg_snapshot_xmin(pg_catalog.pg_current_snapshot())::pg_catalog.text::pg_catalog.int8
FROM pg_catalog.pg_database d
WHERE d.datname = pg_catalog.current_database()
{{define "end of log" -}}
coalesce(CASE WHEN pg_catalog.pg_is_in_recovery() THEN pg_catalog.pg_last_wal_replay_lsn()
              ELSE pg_catalog.pg_current_wal_lsn() END, '0/0')::pg_catalog.text
{{- end}}
