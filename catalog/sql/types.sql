SELECT t.oid, t.typnamespace, t.typname,
       CASE WHEN t.typtype = 'b' AND t.typinput = 'pg_catalog.array_in'::pg_catalog.regproc THEN 'a' ELSE t.typtype END,
       CASE WHEN t.typtype = 'd' THEN t.typbasetype
            WHEN t.typinput = 'pg_catalog.array_in'::pg_catalog.regproc THEN t.typelem
            WHEN t.typtype = 'r' THEN (SELECT rngsubtype FROM pg_catalog.pg_range WHERE rngtypid = t.oid)
            WHEN t.typtype = 'm' THEN (SELECT rngtypid FROM pg_catalog.pg_range WHERE rngmultitypid = t.oid)
            ELSE 0 END,
       t.typtypmod, t.typcollation, t.typnotnull, t.typdefaultbin::pg_catalog.text, t.typlen,
       t.typsend = 0 OR t.typreceive = 0,
       t.typtype = 'b' AND t.typinput <> 'pg_catalog.array_in'::pg_catalog.regproc AND NOT EXISTS (
           SELECT FROM pg_catalog.pg_opclass o JOIN pg_catalog.pg_am am ON am.oid = o.opcmethod
           WHERE o.opcdefault AND am.amname IN ('btree', 'hash')
             AND (o.opcintype = t.oid OR o.opcintype IN (
                  SELECT casttarget FROM pg_catalog.pg_cast
                  WHERE castsource = t.oid AND castmethod = 'b' AND castcontext = 'i'))),
       coalesce((SELECT relkind <> 'c' FROM pg_catalog.pg_class WHERE oid = t.typrelid), false),
       coalesce((SELECT e.extname FROM pg_catalog.pg_depend d JOIN pg_catalog.pg_extension e ON e.oid = d.refobjid
                 WHERE d.classid = 'pg_catalog.pg_type'::pg_catalog.regclass AND d.objid = t.oid AND d.deptype = 'e'), '')
FROM pg_catalog.pg_type t
WHERE t.oid = ANY ($1)
