-- What the apply worker may not do, for the tables where there can be anything:
-- it looks a table up as the subscription's owner, and from 16 on writes to it
-- as the table's owner, unless run_as_owner is set. None of this takes a lock.
SELECT s.oid, c.oid, actor.rolname,
       pg_catalog.has_schema_privilege(s.subowner, c.relnamespace, 'USAGE'),
       {{if ge .Major 16}}pg_catalog.pg_has_role(s.subowner, actor.oid, 'SET'){{else}}true{{end}},
       pg_catalog.has_table_privilege(actor.oid, c.oid, 'SELECT'),
       pg_catalog.has_table_privilege(actor.oid, c.oid, 'INSERT'),
       pg_catalog.has_table_privilege(actor.oid, c.oid, 'UPDATE'),
       pg_catalog.has_table_privilege(actor.oid, c.oid, 'DELETE'),
       pg_catalog.has_table_privilege(actor.oid, c.oid, 'TRUNCATE'),
       c.relrowsecurity AND NOT actor.rolsuper AND NOT actor.rolbypassrls
           AND (c.relforcerowsecurity OR NOT pg_catalog.pg_has_role(actor.oid, c.relowner, 'USAGE'))
FROM pg_catalog.pg_subscription_rel r
JOIN pg_catalog.pg_subscription s ON s.oid = r.srsubid
JOIN pg_catalog.pg_roles owner ON owner.oid = s.subowner
JOIN pg_catalog.pg_class c ON c.oid = r.srrelid
JOIN pg_catalog.pg_roles actor
  ON actor.oid = {{if ge .Major 16}}CASE WHEN s.subrunasowner THEN s.subowner ELSE c.relowner END{{else}}s.subowner{{end}}
WHERE NOT owner.rolsuper OR NOT actor.rolsuper AND (c.relacl IS NOT NULL OR c.relrowsecurity)
