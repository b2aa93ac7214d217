-- The small catalogs that only give names to OIDs, told apart by a letter.
SELECT 'n', oid, nspname, 0::pg_catalog.oid, false FROM pg_catalog.pg_namespace
UNION ALL SELECT 'r', oid, rolname, 0, rolsuper FROM pg_catalog.pg_roles
UNION ALL SELECT 'a', oid, amname, 0, false FROM pg_catalog.pg_am
UNION ALL SELECT 'o', oid, opcname, opcnamespace, false FROM pg_catalog.pg_opclass WHERE NOT opcdefault
UNION ALL SELECT 'c', oid, collname, collnamespace, NOT collisdeterministic FROM pg_catalog.pg_collation
          WHERE collname <> 'default'
