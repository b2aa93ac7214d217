-- How each table is stored. It reads raw catalogs only, and so waits for no table's lock.
SELECT c.oid, c.relfilenode, pg_catalog.sum(pg_catalog.hashint8(a.xmin::pg_catalog.text::pg_catalog.int8)),
       c.relnatts, coalesce(pg_catalog.max(a.attnum) FILTER (WHERE a.atthasmissing AND NOT a.attisdropped), 0::pg_catalog.int2)
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0
WHERE c.oid >= 16384 AND c.relkind = 'r' AND c.relpersistence <> 't'
GROUP BY c.oid, c.relfilenode, c.relnatts
