-- Every function that is not built in and that something other than a view depends on.
WITH actors AS MATERIALIZED (
    SELECT oid, rolname FROM pg_catalog.pg_roles
    WHERE oid IN (SELECT pg_catalog.unnest(ARRAY[s.subowner, c.relowner])
                  FROM pg_catalog.pg_subscription_rel r
                  JOIN pg_catalog.pg_subscription s ON s.oid = r.srsubid
                  JOIN pg_catalog.pg_class c ON c.oid = r.srrelid)
)
SELECT p.oid, p.oid::pg_catalog.regprocedure::pg_catalog.text, l.lanname,
       coalesce((SELECT e.extname FROM pg_catalog.pg_depend d JOIN pg_catalog.pg_extension e ON e.oid = d.refobjid
                 WHERE d.classid = 'pg_catalog.pg_proc'::pg_catalog.regclass AND d.objid = p.oid AND d.deptype = 'e'), ''),
       p.prosrc, p.prosqlbody::pg_catalog.text,
       CASE WHEN p.proacl IS NOT NULL THEN (
            SELECT pg_catalog.array_agg(a.rolname::pg_catalog.text ORDER BY a.rolname) FROM actors a
            WHERE NOT pg_catalog.has_function_privilege(a.oid, p.oid, 'EXECUTE')) END
FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = p.prolang
WHERE p.oid IN (SELECT refobjid FROM pg_catalog.pg_depend
                WHERE refclassid = 'pg_catalog.pg_proc'::pg_catalog.regclass AND refobjid >= 16384
                  AND classid <> 'pg_catalog.pg_rewrite'::pg_catalog.regclass)
