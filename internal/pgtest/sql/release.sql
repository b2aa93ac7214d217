-- Lists the statements that remove whatever would stop DROP DATABASE, in order.
-- A subscription is detached from its slot first, because its publisher may be gone.
WITH subscription AS (
    SELECT s.subname
    FROM pg_catalog.pg_subscription s
    JOIN pg_catalog.pg_database d ON d.oid = s.subdbid
    WHERE d.datname = pg_catalog.current_database()
)
SELECT statement FROM (
    SELECT 1, pg_catalog.format('SELECT pg_catalog.pg_terminate_backend(%s)', pid)
    FROM pg_catalog.pg_stat_activity
    WHERE datname = pg_catalog.current_database() AND pid <> pg_catalog.pg_backend_pid()
      AND backend_type IN ('client backend', 'walsender')
    UNION ALL
    SELECT 2, pg_catalog.format('ROLLBACK PREPARED %L', gid)
    FROM pg_catalog.pg_prepared_xacts WHERE database = pg_catalog.current_database()
    UNION ALL
    SELECT 3, pg_catalog.format('ALTER SUBSCRIPTION %I DISABLE', subname) FROM subscription
    UNION ALL
    SELECT 4, pg_catalog.format('ALTER SUBSCRIPTION %I SET (slot_name = NONE)', subname) FROM subscription
    UNION ALL
    SELECT 5, pg_catalog.format('DROP SUBSCRIPTION %I', subname) FROM subscription
    UNION ALL
    SELECT 6, pg_catalog.format('SELECT pg_catalog.pg_drop_replication_slot(%L)', slot_name)
    FROM pg_catalog.pg_replication_slots WHERE database = pg_catalog.current_database()
) AS steps (step, statement)
ORDER BY step
