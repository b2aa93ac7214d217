SELECT inhrelid, inhparent FROM pg_catalog.pg_inherits WHERE NOT inhdetachpending ORDER BY inhrelid, inhseqno
