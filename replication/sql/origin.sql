-- How far a subscription has applied, as JSON. Parameter: its OID. Merely
-- naming the function is an error for a role that may not call it.
SELECT pg_catalog.to_json(COALESCE((
    SELECT remote_lsn FROM pg_catalog.pg_show_replication_origin_status() WHERE external_id = 'pg_%[1]d'
), '0/0'))
