-- A Mark. Parameter: a table's OID, or 0. Its partitions count with it.
WITH RECURSIVE family (oid) AS (
    SELECT $1::pg_catalog.oid
    UNION
    SELECT i.inhrelid FROM pg_catalog.pg_inherits i JOIN family f ON f.oid = i.inhparent
)
SELECT pg_catalog.pg_snapshot_xmax(pg_catalog.pg_current_snapshot())::xid::text::int8,
    pg_catalog.sum(pg_catalog.pg_stat_get_tuples_inserted(oid))::int8,
    pg_catalog.sum(pg_catalog.pg_stat_get_tuples_updated(oid))::int8
FROM family
