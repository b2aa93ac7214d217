SELECT t.oid, a.attname, a.atttypid, a.atttypmod, a.attcollation
FROM pg_catalog.pg_type t JOIN pg_catalog.pg_attribute a ON a.attrelid = t.typrelid
WHERE t.oid = ANY ($1) AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY t.oid, a.attnum
