-- The views among $1 and the functions that are no extension's, with the bodies that are text to PostgreSQL.
WITH members AS MATERIALIZED (
    SELECT classid, objid FROM pg_catalog.pg_depend
    WHERE refclassid = 'pg_catalog.pg_extension'::pg_catalog.regclass AND deptype = 'e'
)
SELECT false, c.oid, c.relnamespace, c.relname, '', c.relowner, '', ''
FROM pg_catalog.pg_class c
WHERE c.oid = ANY ($1)
  AND c.oid NOT IN (SELECT objid FROM members WHERE classid = 'pg_catalog.pg_class'::pg_catalog.regclass)
UNION ALL
SELECT true, p.oid, p.pronamespace, p.proname, p.oid::pg_catalog.regprocedure::pg_catalog.text, p.proowner,
       CASE WHEN l.lanname IN ('sql', 'plpgsql') THEN p.prosrc ELSE '' END,
       coalesce((SELECT pg_catalog.substr(setting, 13) FROM pg_catalog.unnest(p.proconfig) setting WHERE setting LIKE 'search\_path=%'), '')
FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = p.prolang
WHERE p.oid >= 16384
  AND p.pronamespace NOT IN (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname LIKE 'pg\_temp\_%')
  AND p.oid NOT IN (SELECT objid FROM members WHERE classid = 'pg_catalog.pg_proc'::pg_catalog.regclass)
  -- Such as the constructors of a range type.
  AND l.lanname || p.prokind::pg_catalog.text <> 'internalf'
