-- Does index $1 have a column of a user's base type under a built-in operator class?
SELECT EXISTS (
    SELECT FROM pg_catalog.pg_index x
    CROSS JOIN ROWS FROM (pg_catalog.unnest(x.indclass), pg_catalog.unnest(x.indkey)) WITH ORDINALITY k (class, attnum, n)
    JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (x.indrelid, k.attnum) OR k.attnum = 0 AND (a.attrelid, a.attnum) = (x.indexrelid, k.n)
    JOIN pg_catalog.pg_type own ON own.oid = a.atttypid
    JOIN pg_catalog.pg_type t ON t.oid = COALESCE(NULLIF(own.typbasetype, 0), own.oid)
    WHERE x.indexrelid = $1::pg_catalog.text::pg_catalog.regclass AND k.class < 16384 AND t.oid >= 16384 AND t.typtype = 'b' AND t.typelem = 0)
