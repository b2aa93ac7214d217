-- What the apply worker may not do, for the tables where there can be anything:
-- it looks a table up as the subscription's owner, and from 16 on writes to it
-- and to its partitions as the table's owner, unless run_as_owner is set. None
-- of this takes a lock.
WITH RECURSIVE written (sub, owner, super, root, actor, rel) AS (
    SELECT s.oid, s.subowner, owner.rolsuper, c.oid, actor.oid, c.oid
    FROM pg_catalog.pg_subscription_rel r
    JOIN pg_catalog.pg_subscription s ON s.oid = r.srsubid
    JOIN pg_catalog.pg_roles owner ON owner.oid = s.subowner
    JOIN pg_catalog.pg_class c ON c.oid = r.srrelid
    JOIN pg_catalog.pg_roles actor
      ON actor.oid = {{if ge .Major 16}}CASE WHEN s.subrunasowner THEN s.subowner ELSE c.relowner END{{else}}s.subowner{{end}}
    WHERE NOT owner.rolsuper OR NOT actor.rolsuper
    UNION ALL
    SELECT w.sub, w.owner, w.super, w.root, w.actor, c.oid
    FROM written w
    JOIN pg_catalog.pg_inherits i ON i.inhparent = w.rel
    JOIN pg_catalog.pg_class c ON c.oid = i.inhrelid AND c.relispartition
)
SELECT w.sub, w.root, c.oid, actor.rolname,
       pg_catalog.has_schema_privilege(w.owner, c.relnamespace, 'USAGE'),
       {{if ge .Major 16}}pg_catalog.pg_has_role(w.owner, actor.oid, 'SET'){{else}}true{{end}},
       pg_catalog.has_table_privilege(actor.oid, c.oid, 'SELECT'),
       pg_catalog.has_table_privilege(actor.oid, c.oid, 'INSERT'),
       pg_catalog.has_table_privilege(actor.oid, c.oid, 'UPDATE'),
       pg_catalog.has_table_privilege(actor.oid, c.oid, 'DELETE'),
       pg_catalog.has_table_privilege(actor.oid, c.oid, 'TRUNCATE'),
       c.relrowsecurity AND NOT actor.rolsuper AND NOT actor.rolbypassrls
           AND (c.relforcerowsecurity OR NOT pg_catalog.pg_has_role(actor.oid, c.relowner, 'USAGE'))
FROM written w
JOIN pg_catalog.pg_class c ON c.oid = w.rel
JOIN pg_catalog.pg_roles actor ON actor.oid = w.actor
WHERE NOT w.super OR c.relowner <> w.actor OR c.relacl IS NOT NULL OR c.relrowsecurity
ORDER BY c.relnamespace::pg_catalog.regnamespace::pg_catalog.text, c.relname
