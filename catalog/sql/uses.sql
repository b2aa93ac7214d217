-- What PostgreSQL has recorded of views and functions: each row has a relation, a type or a function that one uses.
-- pg_depend leaves out a reference to a whole row, which shows in the stored tree as a column 0 of the row's type.
-- There is no join, as one takes quadratic time where the catalogs' statistics are stale.
WITH trees AS (
    SELECT tableoid AS classid, oid AS objid, ev_action::pg_catalog.text AS tree FROM pg_catalog.pg_rewrite WHERE oid >= 16384
    UNION ALL
    SELECT tableoid, oid, prosqlbody::pg_catalog.text FROM pg_catalog.pg_proc WHERE oid >= 16384
), uses AS (
    SELECT classid, objid, refclassid, refobjid, pg_catalog.array_agg(refobjsubid::pg_catalog.int2) AS numbers
    FROM pg_catalog.pg_depend
    WHERE classid IN ('pg_catalog.pg_rewrite'::pg_catalog.regclass, 'pg_catalog.pg_proc'::pg_catalog.regclass)
      AND objid >= 16384 AND refobjid >= 16384 AND deptype = 'n'
    GROUP BY 1, 2, 3, 4
    UNION ALL
    SELECT DISTINCT classid, objid, 'pg_catalog.pg_type'::pg_catalog.regclass::pg_catalog.oid, whole[1]::pg_catalog.oid, NULL::pg_catalog.int2[]
    FROM trees, pg_catalog.regexp_matches(tree, ' :varattno 0 :vartype ([0-9]+)', 'g') whole
    WHERE tree LIKE '% :varattno 0 %'
), typed AS MATERIALIZED (
    -- An array stands for its element.
    SELECT *, CASE WHEN refclassid = 'pg_catalog.pg_type'::pg_catalog.regclass
                   THEN (SELECT coalesce(nullif(typelem, 0), oid) FROM pg_catalog.pg_type WHERE oid = refobjid) END AS type
    FROM uses
)
SELECT classid = 'pg_catalog.pg_proc'::pg_catalog.regclass,
       CASE WHEN classid = 'pg_catalog.pg_proc'::pg_catalog.regclass THEN objid
            ELSE coalesce((SELECT ev_class FROM pg_catalog.pg_rewrite WHERE oid = objid), 0) END,
       CASE WHEN refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass THEN refobjid
            ELSE coalesce((SELECT typrelid FROM pg_catalog.pg_type WHERE oid = type), 0) END,
       numbers, coalesce(type, 0),
       CASE WHEN refclassid = 'pg_catalog.pg_proc'::pg_catalog.regclass THEN refobjid ELSE 0 END
FROM typed
