SELECT oid, adrelid, adnum, adbin::pg_catalog.text FROM pg_catalog.pg_attrdef WHERE {{.InScope "adrelid"}} ORDER BY adrelid
