-- The statements that hand what has no owner of its own to the role named first,
-- and give the role named second its default privileges.
SELECT pg_catalog.format('ALTER TABLE %s OWNER TO %I', c.oid::pg_catalog.regclass, {{literal (index . 0)}})
FROM pg_catalog.pg_class c WHERE c.oid >= 16384 AND c.relowner = 10 AND c.relkind IN ('r', 'p')
UNION ALL
SELECT pg_catalog.format('ALTER DEFAULT PRIVILEGES FOR ROLE %I %s GRANT %s ON %s TO %s', {{literal (index . 1)}},
       CASE WHEN d.defaclnamespace <> 0 THEN 'IN SCHEMA ' || d.defaclnamespace::pg_catalog.regnamespace END, a.privilege_type, kind.name,
       CASE WHEN a.grantee = 0 THEN 'PUBLIC' ELSE a.grantee::pg_catalog.regrole::pg_catalog.text END)
FROM pg_catalog.pg_default_acl d
JOIN (VALUES ('r', 'TABLES'), ('S', 'SEQUENCES'), ('f', 'FUNCTIONS'), ('T', 'TYPES'), ('n', 'SCHEMAS')) kind (code, name)
  ON kind.code = d.defaclobjtype::pg_catalog.text,
     pg_catalog.aclexplode(d.defaclacl) a
WHERE pg_catalog.pg_get_userbyid(d.defaclrole) = {{literal (index . 0)}} AND a.grantee <> d.defaclrole
