-- The columns of the relation $1.$2: name, type, type without domains, collation, default or formula, and which of those.
SELECT a.attname, pg_catalog.format_type(a.atttypid, a.atttypmod),
    (WITH RECURSIVE chain AS (
        SELECT typname, typbasetype FROM pg_catalog.pg_type WHERE oid = a.atttypid
        UNION ALL
        SELECT t.typname, t.typbasetype FROM pg_catalog.pg_type t JOIN chain ON t.oid = chain.typbasetype)
     SELECT typname FROM chain WHERE typbasetype = 0),
    CASE WHEN a.attcollation NOT IN (0, 100) THEN a.attcollation::pg_catalog.regcollation::pg_catalog.text ELSE '' END,
    COALESCE(pg_catalog.pg_get_expr(d.adbin, d.adrelid), ''), a.attgenerated <> ''
FROM pg_catalog.pg_class c
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN pg_catalog.pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
WHERE n.nspname = $1 AND c.relname = $2
ORDER BY a.attnum
