-- Is subscription $1 enabled, which slot does it read, and are all its tables ready?
SELECT s.subenabled, coalesce(s.subslotname, ''),
       NOT EXISTS (SELECT FROM pg_catalog.pg_subscription_rel r WHERE r.srsubid = s.oid AND r.srsubstate <> 'r')
FROM pg_catalog.pg_subscription s
JOIN pg_catalog.pg_database d ON d.oid = s.subdbid
WHERE d.datname = pg_catalog.current_database() AND s.subname = $1
