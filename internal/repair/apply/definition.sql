-- What makes again the thing that action $1 drops from object $2. $3 names a constraint or a column.
SELECT pg_catalog.format('CONSTRAINT %I %s', conname, pg_catalog.pg_get_constraintdef(oid))
FROM pg_catalog.pg_constraint
WHERE conname = $3::text AND CASE $1::text
    WHEN 'drop-constraint' THEN conrelid = pg_catalog.to_regclass($2::text)
    WHEN 'drop-domain-check' THEN contypid = pg_catalog.to_regtype($2::text) END
UNION ALL
SELECT pg_catalog.replace(pg_catalog.substr(pg_catalog.pg_get_indexdef(oid), 8),
                          pg_catalog.format('INDEX %I ON ONLY ', relname), pg_catalog.format('INDEX %I ON ', relname))
FROM pg_catalog.pg_class
WHERE $1::text = 'drop-index' AND oid = pg_catalog.to_regclass($2::text)
UNION ALL
SELECT pg_catalog.pg_get_expr(adbin, adrelid)
FROM pg_catalog.pg_attrdef JOIN pg_catalog.pg_attribute ON attrelid = adrelid AND attnum = adnum
WHERE $1::text IN ('drop-default', 'set-default', 'drop-expression', 'drop-column')
  AND adrelid = pg_catalog.to_regclass($2::text) AND attname = $3::text
