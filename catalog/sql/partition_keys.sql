SELECT partrelid, partstrat, partattrs::pg_catalog.int2[], partexprs::pg_catalog.text, partcollation::pg_catalog.oid[]
FROM pg_catalog.pg_partitioned_table WHERE {{.InScope "partrelid"}}
