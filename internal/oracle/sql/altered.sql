-- The last transaction that changed a table's definition or its subscription.
-- Parameter: the table's OID.
SELECT x::text::int8 FROM (
    SELECT xmin FROM pg_catalog.pg_class WHERE oid = $1
    UNION ALL
    SELECT xmin FROM pg_catalog.pg_attribute WHERE attrelid = $1
    UNION ALL
    SELECT xmin FROM pg_catalog.pg_subscription_rel WHERE srrelid = $1
    UNION ALL
    SELECT e.xmin FROM pg_catalog.pg_enum e JOIN pg_catalog.pg_attribute a ON a.atttypid = e.enumtypid WHERE a.attrelid = $1
) changes (x)
WHERE pg_catalog.age(x) >= 0
ORDER BY pg_catalog.age(x)
LIMIT 1
