-- What users and extensions made, with its array, but not the row type of every table.
SELECT pg_catalog.unnest(ARRAY[t.oid, t.typarray])
FROM pg_catalog.pg_type t
WHERE t.oid >= 16384 AND t.typarray <> 0 AND t.typtype <> 'p'
  AND (t.typrelid = 0 OR t.typrelid IN (SELECT oid FROM pg_catalog.pg_class WHERE relkind = 'c'))
  AND NOT pg_catalog.pg_is_other_temp_schema(t.typnamespace)
