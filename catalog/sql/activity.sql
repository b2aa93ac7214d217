-- The first value stands still while no transaction writes. Slots come and go without one. The third follows the
-- statistics' counts of writes to the catalogs that digest.sql hashes, and is NULL where those say nothing. Before 15,
-- asking for them has the server write a file of all tables' statistics.
{{if ge .Major 15}}SET LOCAL stats_fetch_consistency = none;{{end}}
SELECT pg_catalog.pg_current_snapshot()::pg_catalog.text || pg_catalog.pg_postmaster_start_time()::pg_catalog.text,
       (SELECT coalesce(pg_catalog.string_agg(slot_name || coalesce(wal_status = 'lost', false), ',' ORDER BY slot_name), '')
        FROM pg_catalog.pg_replication_slots
        WHERE slot_type = 'logical' AND NOT temporary AND database = pg_catalog.current_database()),
{{- if ge .Major 15}}
       (SELECT pg_catalog.sum(pg_catalog.pg_stat_get_tuples_inserted(c) + pg_catalog.pg_stat_get_tuples_updated(c) + pg_catalog.pg_stat_get_tuples_deleted(c))
        FROM pg_catalog.unnest('{pg_class, pg_attribute, pg_attrdef, pg_constraint, pg_index, pg_trigger, pg_rewrite, pg_inherits, pg_type,
            pg_namespace, pg_enum, pg_collation, pg_opclass, pg_extension, pg_proc, pg_description, pg_authid, pg_auth_members, pg_publication,
            pg_publication_rel, pg_publication_namespace, pg_subscription, pg_subscription_rel}'::pg_catalog.regclass[]) c
        WHERE NOT pg_catalog.pg_is_in_recovery() AND pg_catalog.current_setting('track_counts')::pg_catalog.bool)
{{- else}} NULL
{{- end}}
