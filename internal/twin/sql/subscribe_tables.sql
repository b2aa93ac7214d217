-- Marks the tables $2 as copied for subscription $1. No command can subscribe a
-- chosen set of tables, and this starts no sync worker.
INSERT INTO pg_catalog.pg_subscription_rel (srsubid, srrelid, srsubstate)
SELECT s.oid, c.oid, 'r'
FROM pg_catalog.pg_subscription s, pg_catalog.pg_class c
WHERE s.subname = $1 AND c.relkind IN ('r', 'p')
  AND c.oid IN (SELECT pg_catalog.to_regclass(name) FROM pg_catalog.unnest($2::pg_catalog.text[]) name)
