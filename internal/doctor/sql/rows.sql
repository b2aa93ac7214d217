-- The tables whose rows the role cannot read in full, and why.
SELECT coalesce(pg_catalog.json_object_agg(oid, pg_catalog.json_build_object('schema', schema, 'table', "table", 'policy', policy)), '{}')
FROM (
    SELECT oid, NOT pg_catalog.has_schema_privilege(relnamespace, 'USAGE') AS schema,
           NOT pg_catalog.has_table_privilege(oid, 'SELECT') AS "table",
           relrowsecurity AND pg_catalog.row_security_active(oid) AS policy
    FROM pg_catalog.pg_class
    WHERE oid >= 16384 AND relkind IN ('r', 'p') AND relpersistence <> 't'
) AS rights
WHERE schema OR "table" OR policy
