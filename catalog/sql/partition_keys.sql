SELECT partrelid, partstrat, partattrs::pg_catalog.int2[], partexprs::pg_catalog.text FROM pg_catalog.pg_partitioned_table
