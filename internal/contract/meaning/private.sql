-- Whether the SQL in $1 could return a value of a real row. $2, $3 and $4 are the names of its functions, columns and
-- relations. Names are matched in every schema, which errs on the side of privacy.
SELECT EXISTS (SELECT FROM pg_catalog.pg_class WHERE relname = ANY (relations))
    -- A user's function, also as row.function, or a built-in one that looks at the server.
    OR EXISTS (SELECT FROM pg_catalog.pg_proc WHERE proname = ANY (functions || columns) AND oid >= 16384)
    OR EXISTS (SELECT FROM pg_catalog.unnest(functions) AS f WHERE f ~ '^(pg_|lo_|current_setting$|currval$|lastval$)|_to_xml')
    -- A user's function behind an operator or a cast.
    OR EXISTS (
        SELECT FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = p.prolang
        WHERE l.lanname NOT IN ('c', 'internal') AND p.oid >= 16384 AND p.oid IN (
            SELECT oprcode::pg_catalog.oid FROM pg_catalog.pg_operator WHERE oid >= 16384 AND pg_catalog.strpos($1, oprname::pg_catalog.text) > 0
            UNION ALL
            SELECT castfunc FROM pg_catalog.pg_cast WHERE oid >= 16384))
FROM (SELECT ARRAY(SELECT pg_catalog.json_array_elements_text($2))::pg_catalog.name[],
             ARRAY(SELECT pg_catalog.json_array_elements_text($3))::pg_catalog.name[],
             ARRAY(SELECT pg_catalog.json_array_elements_text($4))::pg_catalog.name[]) AS named (functions, columns, relations)
