-- The views that depend on column $2 of table $1 or of a table below it, each after
-- those that it needs, with all that makes it again. The search_path is empty, so bare
-- names are pg_catalog's.
WITH RECURSIVE family (oid) AS (
    SELECT to_regclass($1::text)::oid
    UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid
), needing (oid, attnum, depth) AS (
    SELECT attrelid, attnum::int, 0 FROM family JOIN pg_attribute ON attrelid = family.oid AND attname = $2::text
    UNION
    SELECT r.ev_class, NULL, n.depth + 1
    FROM needing n
    JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass AND d.refobjid = n.oid AND d.refobjsubid = coalesce(n.attnum, d.refobjsubid)
    JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid AND r.rulename = '_RETURN'
    WHERE r.ev_class <> n.oid AND n.depth < 100
)
SELECT s.nspname, c.relname, '', v.kind,
    format('%s %s%s AS %s%s', v.kind, v.name, ' WITH (' || array_to_string(c.reloptions, ', ') || ')',
           rtrim(ltrim(pg_get_viewdef(c.oid)), ';'), CASE c.relkind WHEN 'm' THEN ' WITH NO DATA' END),
    ARRAY(SELECT statement || ';' FROM (
        -- Default privileges would give the new view more than the old one had.
        SELECT DISTINCT 0, format('REVOKE ALL ON %s FROM %s', v.name, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END)
        FROM pg_default_acl, aclexplode(defaclacl) a
        WHERE defaclobjtype = 'r' AND defaclrole = quote_ident(current_user)::regrole AND a.grantee <> defaclrole
        UNION ALL
        SELECT 1, format('ALTER %s %s OWNER TO %s', v.kind, v.name, c.relowner::regrole)
        UNION ALL
        SELECT 2, format('GRANT %s%s ON %s TO %s%s', a.privilege_type, ' (' || quote_ident(acl.attname) || ')', v.name,
                         CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END, CASE WHEN a.is_grantable THEN ' WITH GRANT OPTION' END)
        FROM (SELECT attname, attacl FROM pg_attribute WHERE attrelid = c.oid UNION ALL SELECT NULL, c.relacl) acl, aclexplode(acl.attacl) a
        WHERE a.grantee <> c.relowner
        UNION ALL
        SELECT 3, format('COMMENT ON %s IS %L', CASE objsubid WHEN 0 THEN v.kind || ' ' || v.name ELSE format('COLUMN %s.%I', v.name, attname) END, description)
        FROM pg_description LEFT JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid
        WHERE classoid = 'pg_class'::regclass AND objoid = c.oid
        UNION ALL
        SELECT 4, format('ALTER VIEW %s ALTER COLUMN %I SET DEFAULT %s', v.name, attname, pg_get_expr(adbin, adrelid))
        FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum WHERE adrelid = c.oid
        UNION ALL
        SELECT 5, pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = c.oid
        UNION ALL
        SELECT 6, rtrim(pg_get_ruledef(oid), ';') FROM pg_rewrite WHERE ev_class = c.oid AND rulename <> '_RETURN'
        UNION ALL
        SELECT 7, pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = c.oid
        UNION ALL
        SELECT 8, 'REFRESH MATERIALIZED VIEW ' || v.name WHERE c.relkind = 'm' AND c.relispopulated
    ) rest (place, statement) ORDER BY place, statement),
    CASE WHEN EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
         THEN format('%s belongs to an extension.', v.name)
         WHEN EXISTS (SELECT FROM pg_seclabel WHERE classoid = 'pg_class'::regclass AND objoid = c.oid)
         THEN format('%s has a security label.', v.name)
         WHEN c.relpersistence = 't' THEN format('%s is a temporary view of another session.', v.name)
         ELSE '' END
FROM (SELECT oid, max(depth) AS depth FROM needing WHERE depth > 0 GROUP BY oid) n
JOIN pg_class c ON c.oid = n.oid
JOIN pg_namespace s ON s.oid = c.relnamespace
CROSS JOIN LATERAL (SELECT format('%I.%I', s.nspname, c.relname), CASE c.relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'VIEW' END) v (name, kind)
ORDER BY n.depth, v.name
