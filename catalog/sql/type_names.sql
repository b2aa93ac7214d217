SELECT u.type, u.mod, pg_catalog.format_type(u.type, u.mod)
FROM ROWS FROM (pg_catalog.unnest($1::pg_catalog.oid[]), pg_catalog.unnest($2::pg_catalog.int4[])) AS u (type, mod)
