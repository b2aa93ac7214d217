-- The triggers, rules and policies of tables that depend on column $2 of table $1 or of a
-- table below it, in the form that views.sql gives.
WITH RECURSIVE family (oid) AS (
    SELECT to_regclass($1::text)::oid
    UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid
), things (classid, oid, relid, name, kind, definition, fires, obstacle) AS (
    SELECT tableoid, oid, tgrelid, tgname, 'TRIGGER', substr(pg_get_triggerdef(oid), 8), tgenabled,
        CASE WHEN EXISTS (SELECT FROM pg_trigger below JOIN family ON below.tgrelid = family.oid
                          WHERE below.tgparentid <> 0 AND below.tgname = t.tgname AND below.tgenabled <> t.tgenabled)
             THEN format('Trigger %I does not fire alike on all partitions.', tgname) END
    FROM pg_trigger t WHERE tgparentid = 0 AND NOT tgisinternal
    UNION ALL
    SELECT tableoid, oid, ev_class, rulename, 'RULE', rtrim(substr(pg_get_ruledef(oid), 8), ';'), ev_enabled, NULL
    FROM pg_rewrite WHERE rulename <> '_RETURN'
    UNION ALL
    SELECT tableoid, oid, polrelid, polname, 'POLICY',
        format('POLICY %I ON %s AS %s FOR %s TO %s%s%s', polname, polrelid::regclass, CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
               CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
               (SELECT string_agg(CASE r WHEN 0 THEN 'PUBLIC' ELSE r::regrole::text END, ', ') FROM unnest(polroles) r),
               ' USING (' || pg_get_expr(polqual, polrelid) || ')', ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')'),
        'O', NULL
    FROM pg_policy
)
SELECT s.nspname, c.relname, t.name, t.kind, t.definition,
    ARRAY(SELECT format('ALTER TABLE %s %s %s %I;', t.relid::regclass,
                        CASE t.fires WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'ENABLE ALWAYS' END, t.kind, t.name)
          WHERE t.fires <> 'O'
          UNION ALL
          SELECT format('COMMENT ON %s %I ON %s IS %L;', t.kind, t.name, t.relid::regclass, description)
          FROM pg_description WHERE classoid = t.classid AND objoid = t.oid),
    coalesce(t.obstacle, '')
FROM (SELECT DISTINCT classid, objid FROM family
      JOIN pg_attribute ON attrelid = family.oid AND attname = $2::text
      JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = attrelid AND refobjsubid = attnum) d
CROSS JOIN LATERAL (SELECT * FROM things WHERE things.classid = d.classid AND things.oid = d.objid OFFSET 0) t
JOIN pg_class c ON c.oid = t.relid AND c.relkind IN ('r', 'p')
JOIN pg_namespace s ON s.oid = c.relnamespace
ORDER BY 1, 2, 4, 3
