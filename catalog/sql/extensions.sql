SELECT extname, extnamespace, extversion FROM pg_catalog.pg_extension ORDER BY extname
