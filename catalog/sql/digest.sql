-- Any DDL writes or removes a catalog row, which changes a sum of hashed xmins.
-- Temporary tables are left out. pg_class is hashed by content, as TRUNCATE
-- rewrites its rows, and so are the catalogs whose xmin ordinary roles cannot read.
WITH temp AS MATERIALIZED (SELECT oid FROM pg_catalog.pg_class WHERE relpersistence = 't')
SELECT pg_catalog.concat_ws(' ',
    (SELECT sum(pg_catalog.hash_record(ROW(oid, relname, relnamespace, relowner, relkind, relpersistence, relreplident,
                                           relrowsecurity, relforcerowsecurity, relacl)))
     FROM pg_catalog.pg_class WHERE oid >= 16384 AND relpersistence <> 't' AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S')),
    (SELECT {{template "sum"}} FROM pg_catalog.pg_attribute WHERE attnum > 0 AND attrelid NOT IN (TABLE temp)),
    (SELECT {{template "sum"}} FROM pg_catalog.pg_attrdef WHERE adrelid NOT IN (TABLE temp)),
    (SELECT {{template "sum"}} FROM pg_catalog.pg_constraint WHERE conrelid NOT IN (TABLE temp)),
    (SELECT {{template "sum"}} FROM pg_catalog.pg_index WHERE indrelid NOT IN (TABLE temp)),
    (SELECT {{template "sum"}} FROM pg_catalog.pg_trigger WHERE tgrelid NOT IN (TABLE temp)),
    (SELECT {{template "sum"}} FROM pg_catalog.pg_rewrite WHERE ev_class NOT IN (TABLE temp)),
    (SELECT {{template "sum"}} FROM pg_catalog.pg_inherits WHERE inhrelid NOT IN (TABLE temp)),
    (SELECT {{template "sum"}} FROM pg_catalog.pg_type WHERE typnamespace NOT IN (
        SELECT oid FROM pg_catalog.pg_namespace WHERE nspname LIKE 'pg\_%')),
    (SELECT {{template "sum"}} FROM pg_catalog.pg_namespace WHERE nspname NOT LIKE 'pg\_%'),
    (SELECT {{template "sum"}} FROM pg_catalog.pg_enum),
    (SELECT {{template "sum"}} FROM pg_catalog.pg_proc WHERE oid >= 16384),
    (SELECT {{template "sum"}} FROM pg_catalog.pg_description WHERE objoid >= 16384),
    (SELECT {{template "sum"}} FROM pg_catalog.pg_auth_members),
    (SELECT {{template "sum"}} FROM pg_catalog.pg_publication),
    (SELECT {{template "sum"}} FROM pg_catalog.pg_publication_rel),
    {{if ge .Major 15}}(SELECT {{template "sum"}} FROM pg_catalog.pg_publication_namespace),{{end}}
    (SELECT {{template "sum"}} FROM pg_catalog.pg_subscription_rel),
    (SELECT sum(pg_catalog.hash_record(ROW(oid, rolname, rolsuper, rolbypassrls, rolinherit))) FROM pg_catalog.pg_roles),
    (SELECT sum(pg_catalog.hash_record(ROW(oid, subname, subowner, subenabled, subbinary, subslotname, subpublications
        {{if ge .Major 15}}, subdisableonerr{{end}}{{if ge .Major 16}}, subrunasowner, suborigin{{end}})))
     FROM pg_catalog.pg_subscription
     WHERE subdbid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())))
{{define "sum"}}coalesce(sum(pg_catalog.hashint8(xmin::pg_catalog.text::pg_catalog.int8)), 0){{end}}
