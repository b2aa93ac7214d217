SELECT classoid = 'pg_catalog.pg_type'::pg_catalog.regclass, objoid, objsubid, description
FROM pg_catalog.pg_description
WHERE objoid >= 16384
  AND (classoid = 'pg_catalog.pg_class'::pg_catalog.regclass AND {{.InScope "objoid"}} OR classoid = 'pg_catalog.pg_type'::pg_catalog.regclass)
ORDER BY objoid
