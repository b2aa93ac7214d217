-- A line for each thing that a migration can make, with the statement for those that a plan loosens.
WITH space AS (
  SELECT oid, nspname::text FROM pg_catalog.pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
), rel AS (
  SELECT c.*, c.oid::regclass::text AS name, 'ALTER TABLE ' || c.oid::regclass::text AS head
  FROM pg_catalog.pg_class c JOIN space s ON s.oid = c.relnamespace WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S', 'c')
), col AS (
  SELECT r.oid, attnum, attnotnull, attgenerated, attidentity, name || '.' || quote_ident(attname) AS name,
    head || ' ALTER COLUMN ' || quote_ident(attname) AS head, format_type(atttypid, atttypmod) AS type
  FROM rel r JOIN pg_catalog.pg_attribute ON attrelid = r.oid WHERE attnum > 0 AND NOT attisdropped AND relkind IN ('r', 'p', 'c')
)
SELECT what, place, statement FROM (
  SELECT 0 AS rank, 'the schema ' || quote_ident(nspname) AS what, '' AS place, '' AS statement FROM space
  UNION ALL
  SELECT 0, CASE WHEN relkind IN ('v', 'm') THEN 'the view ' || name || ' #' || left(md5(pg_get_viewdef(oid)), 6)
    WHEN relkind = 'S' THEN 'the sequence ' || name
    WHEN relkind = 'c' THEN 'the type ' || name
    ELSE concat_ws(' ', 'the table', name, pg_get_expr(relpartbound, oid)) END, '', '' FROM rel
  UNION ALL
  SELECT 0, 'the function ' || p.oid::regprocedure::text || ' #' || left(md5(coalesce(pg_get_function_sqlbody(p.oid), prosrc)), 6), '', ''
  FROM pg_catalog.pg_proc p JOIN space s ON s.oid = pronamespace
  UNION ALL
  SELECT 0, 'the type ' || t.oid::regtype::text, '', '' FROM pg_catalog.pg_type t JOIN space s ON s.oid = typnamespace WHERE typtype IN ('e', 'd', 'r')
  UNION ALL
  SELECT 0, format('the label %L of %s', enumlabel, enumtypid::regtype), '', '' FROM pg_catalog.pg_enum
  UNION ALL
  SELECT 0, format('the trigger %I on %s, in mode %s', tgname, name, tgenabled), '', ''
  FROM pg_catalog.pg_trigger JOIN rel r ON r.oid = tgrelid WHERE NOT tgisinternal
  UNION ALL
  SELECT 0, format('the policy %I on %s', polname, name), '', '' FROM pg_catalog.pg_policy JOIN rel r ON r.oid = polrelid
  UNION ALL
  SELECT 0, 'the identity of ' || name, '', '' FROM col WHERE attidentity <> ''
  UNION ALL
  SELECT 1, format('the column %s of type %s', name, type), name, head || ' TYPE ' || type FROM col
  UNION ALL
  SELECT 2, format('the %s %s on %s', CASE attgenerated WHEN '' THEN 'default' ELSE 'formula' END, pg_get_expr(adbin, adrelid), name), name,
    CASE attgenerated WHEN '' THEN head || ' SET DEFAULT ' || pg_get_expr(adbin, adrelid) ELSE '' END
  FROM col JOIN pg_catalog.pg_attrdef ON adrelid = col.oid AND adnum = attnum
  UNION ALL
  SELECT 3, 'NOT NULL on ' || name, name, head || ' SET NOT NULL' FROM col WHERE attnotnull
  UNION ALL
  SELECT 3, 'NOT NULL on ' || t.oid::regtype::text, t.oid::regtype::text, format('ALTER DOMAIN %s SET NOT NULL', t.oid::regtype)
  FROM pg_catalog.pg_type t JOIN space s ON s.oid = typnamespace WHERE typnotnull
  UNION ALL
  SELECT 4, format('the constraint %I on %s, %s', conname, contypid::regtype, pg_get_constraintdef(k.oid)), format('%s.%I', contypid::regtype, conname),
    format('ALTER DOMAIN %s ADD CONSTRAINT %I %s', contypid::regtype, conname, pg_get_constraintdef(k.oid))
  FROM pg_catalog.pg_constraint k JOIN space s ON s.oid = connamespace WHERE contypid <> 0 AND contype = 'c'
  UNION ALL
  SELECT CASE contype WHEN 'f' THEN 6 ELSE 4 END, format('the constraint %I on %s, %s', conname, name, pg_get_constraintdef(k.oid)), format('%s.%I', name, conname),
    format('%s ADD CONSTRAINT %I %s', head, conname, pg_get_constraintdef(k.oid))
  FROM pg_catalog.pg_constraint k JOIN rel r ON r.oid = conrelid WHERE contype NOT IN ('n', 't') AND conislocal AND conparentid = 0
  UNION ALL
  SELECT 5, 'the ' || substr(pg_get_indexdef(indexrelid), 8), indexrelid::regclass::text, pg_get_indexdef(indexrelid)
  FROM pg_catalog.pg_index JOIN rel r ON r.oid = indrelid
  WHERE NOT EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE conindid = indexrelid AND contype IN ('p', 'u', 'x'))
  UNION ALL
  SELECT 7, format('REPLICA IDENTITY %s on %s', how, name), name, head || ' REPLICA IDENTITY ' || how
  FROM rel r, LATERAL (SELECT CASE relreplident WHEN 'd' THEN 'DEFAULT' WHEN 'f' THEN 'FULL' ELSE coalesce((
    SELECT 'USING INDEX ' || quote_ident(x.relname) FROM pg_catalog.pg_index JOIN pg_catalog.pg_class x ON x.oid = indexrelid
    WHERE indrelid = r.oid AND indisreplident), 'NOTHING') END) AS i (how)
  WHERE relkind IN ('r', 'p')
) AS items ORDER BY rank, what COLLATE "C"
