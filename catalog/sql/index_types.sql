-- What the keys that are expressions are stored as.
SELECT i.indrelid, i.indexrelid, a.attnum, a.atttypid, a.atttypmod
FROM pg_catalog.pg_index i JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indexrelid
WHERE i.indexprs IS NOT NULL AND i.indrelid >= 16384 AND a.attnum > 0 AND i.indkey[a.attnum - 1] = 0
  AND {{.InScope "i.indrelid"}}
