-- Ordinary roles may read every column but subconninfo.
SELECT s.oid, s.subname, r.rolname, r.rolsuper, r.rolbypassrls, s.subenabled, coalesce(s.subslotname, ''),
       s.subpublications, s.subbinary,
       {{if ge .Major 15}}s.subdisableonerr, s.subtwophasestate <> 'd'{{else}}false, false{{end}},
       {{if ge .Major 16}}s.subrunasowner, s.suborigin = 'none'{{else}}true, false{{end}},
       EXISTS (SELECT FROM pg_catalog.pg_stat_subscription w
               WHERE w.subid = s.oid AND w.relid IS NULL AND w.received_lsn IS NOT NULL)
FROM pg_catalog.pg_subscription s JOIN pg_catalog.pg_roles r ON r.oid = s.subowner
WHERE s.subdbid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())
ORDER BY s.subname
