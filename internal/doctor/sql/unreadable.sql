-- Which of the catalogs that schemalag reads have been revoked from the role.
-- It selects from none of them.
SELECT pg_catalog.json_build_object('role', current_user, 'catalogs', pg_catalog.json_agg(name))
FROM pg_catalog.unnest(ARRAY[
    'pg_am', 'pg_attrdef', 'pg_attribute', 'pg_auth_members', 'pg_cast', 'pg_class', 'pg_collation', 'pg_constraint',
    'pg_database', 'pg_depend', 'pg_description', 'pg_enum', 'pg_extension', 'pg_index', 'pg_inherits', 'pg_language',
    'pg_locks', 'pg_namespace', 'pg_opclass', 'pg_operator', 'pg_partitioned_table', 'pg_prepared_xacts', 'pg_proc',
    'pg_publication', 'pg_publication_namespace', 'pg_publication_rel', 'pg_range', 'pg_replication_slots', 'pg_roles',
    'pg_settings', 'pg_stat_activity', 'pg_stat_replication', 'pg_stat_subscription', 'pg_subscription',
    'pg_subscription_rel', 'pg_trigger', 'pg_type'
]) AS name
WHERE NOT pg_catalog.has_any_column_privilege(pg_catalog.to_regclass('pg_catalog.' || name), 'SELECT')
