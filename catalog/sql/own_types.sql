-- What users and extensions made, with its array, but not the row type of every table. $1 has the composites' relations.
SELECT pg_catalog.unnest(ARRAY[t.oid, t.typarray])
FROM pg_catalog.pg_type t
WHERE t.oid >= 16384 AND t.typarray <> 0 AND t.typtype <> 'p'
  AND (t.typrelid = 0 OR t.typrelid = ANY ($1))
  AND NOT pg_catalog.pg_is_other_temp_schema(t.typnamespace)
