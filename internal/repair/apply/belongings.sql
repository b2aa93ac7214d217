-- What makes again the constraints, indexes, grants and comments that are dropped with
-- column $2 of table $1 and of the tables below it.
WITH RECURSIVE family (oid) AS (
    SELECT to_regclass($1::text)::oid
    UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid
), columns AS (
    SELECT attrelid, attnum, attname, attacl FROM family JOIN pg_attribute ON attrelid = family.oid AND attname = $2::text
), going AS (
    SELECT DISTINCT classid, objid FROM columns
    JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = attrelid AND refobjsubid = attnum AND deptype = 'a'
)
SELECT statement || ';' FROM (
    SELECT CASE contype WHEN 'f' THEN 2 ELSE 0 END, format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
    FROM going JOIN pg_constraint ON classid = 'pg_constraint'::regclass AND oid = objid
    WHERE contype <> 'n' AND coninhcount = 0 AND conparentid = 0
    UNION ALL
    SELECT 1, replace(pg_get_indexdef(oid), format('INDEX %I ON ONLY ', relname), format('INDEX %I ON ', relname))
    FROM going JOIN pg_class ON classid = 'pg_class'::regclass AND oid = objid
    WHERE relkind IN ('i', 'I') AND NOT relispartition
    UNION ALL
    SELECT 3, format('GRANT %s (%I) ON %s TO %s%s', privilege_type, attname, attrelid::regclass,
                     CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
    FROM columns, aclexplode(attacl)
    UNION ALL
    SELECT 4, format('COMMENT ON COLUMN %s.%I IS %L', attrelid::regclass, attname, description)
    FROM columns JOIN pg_description ON classoid = 'pg_class'::regclass AND objoid = attrelid AND objsubid = attnum
) rest (place, statement) ORDER BY place, statement
