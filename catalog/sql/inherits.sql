SELECT inhrelid, inhparent FROM pg_catalog.pg_inherits
WHERE NOT inhdetachpending AND {{.InScope "inhrelid"}} ORDER BY inhrelid, inhseqno
