-- What PostgreSQL has recorded of views and functions: each row has a relation, a type or a function that one uses.
-- pg_depend leaves out a reference to a whole row, which shows in the stored tree as a column 0 of the row's type.
WITH users AS NOT MATERIALIZED (
    SELECT tableoid AS classid, oid AS objid, false AS function, ev_class AS oid, ev_action AS tree
    FROM pg_catalog.pg_rewrite WHERE oid >= 16384
    UNION ALL
    SELECT tableoid, oid, true, oid, prosqlbody FROM pg_catalog.pg_proc WHERE oid >= 16384
), uses AS (
    SELECT u.function, u.oid, d.refclassid, d.refobjid, pg_catalog.array_agg(d.refobjsubid::pg_catalog.int2) AS numbers
    FROM users u JOIN pg_catalog.pg_depend d USING (classid, objid)
    WHERE d.classid IN ('pg_catalog.pg_rewrite'::pg_catalog.regclass, 'pg_catalog.pg_proc'::pg_catalog.regclass)
      AND d.refobjid >= 16384
    GROUP BY 1, 2, 3, 4
    UNION ALL
    SELECT DISTINCT u.function, u.oid, 'pg_catalog.pg_type'::pg_catalog.regclass::pg_catalog.oid, whole[1]::pg_catalog.oid, NULL::pg_catalog.int2[]
    FROM users u, pg_catalog.regexp_matches(u.tree::pg_catalog.text, ' :varattno 0 :vartype ([0-9]+)', 'g') whole
    WHERE u.tree::pg_catalog.text LIKE '% :varattno 0 %'
)
SELECT u.function, u.oid,
       CASE WHEN u.refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass THEN u.refobjid ELSE coalesce(e.typrelid, t.typrelid, 0) END,
       u.numbers, coalesce(e.oid, t.oid, 0),
       CASE WHEN u.refclassid = 'pg_catalog.pg_proc'::pg_catalog.regclass THEN u.refobjid ELSE 0 END
FROM uses u
LEFT JOIN pg_catalog.pg_type t ON u.refclassid = 'pg_catalog.pg_type'::pg_catalog.regclass AND t.oid = u.refobjid
LEFT JOIN pg_catalog.pg_type e ON e.oid = t.typelem
