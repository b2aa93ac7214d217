-- The sequences behind subscribed tables' defaults that the apply worker may not
-- advance. Those of identity columns take no right.
SELECT s.oid, c.oid, actor.rolname, a.adnum, q.oid
FROM pg_catalog.pg_subscription_rel r
JOIN pg_catalog.pg_subscription s ON s.oid = r.srsubid
JOIN pg_catalog.pg_class c ON c.oid = r.srrelid
JOIN pg_catalog.pg_roles actor
  ON actor.oid = {{if ge .Major 16}}CASE WHEN s.subrunasowner THEN s.subowner ELSE c.relowner END{{else}}s.subowner{{end}}
JOIN pg_catalog.pg_attrdef a ON a.adrelid = c.oid
JOIN pg_catalog.pg_depend d ON d.classid = 'pg_catalog.pg_attrdef'::pg_catalog.regclass AND d.objid = a.oid
                           AND d.refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass
JOIN pg_catalog.pg_class q ON q.oid = d.refobjid
WHERE NOT actor.rolsuper
  AND CASE WHEN q.relkind = 'S' THEN NOT pg_catalog.has_sequence_privilege(actor.oid, q.oid, 'USAGE, UPDATE') END
ORDER BY a.adnum, q.relname
