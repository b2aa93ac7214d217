SELECT a.attrelid, a.attnum, a.attname, a.atttypid, a.atttypmod, a.attcollation, a.attnotnull,
       CASE WHEN a.attgenerated <> '' THEN a.attgenerated ELSE a.attidentity END
FROM pg_catalog.pg_attribute a
WHERE a.attnum > 0 AND NOT a.attisdropped AND {{.InScope "a.attrelid"}}
  AND (a.attrelid IN (SELECT oid FROM pg_catalog.pg_class WHERE oid >= 16384 AND relkind IN ('r', 'p') AND {{.InScope "oid"}})) IS TRUE
ORDER BY a.attrelid, a.attnum
