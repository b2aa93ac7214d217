-- Any DDL writes or removes a catalog row, which changes a sum of hashed xmins.
-- Temporary tables are left out. pg_class is hashed by content, as TRUNCATE
-- rewrites its rows, and so are the catalogs whose xmin ordinary roles cannot read.
-- The largest catalogs are summed whole, which spares taking their rows apart, and
-- the rows of temporary tables are then found by index and taken off.
WITH class AS MATERIALIZED (
    SELECT pg_catalog.array_agg(oid) FILTER (WHERE relpersistence = 't') AS temporary,
           sum(CASE WHEN relpersistence = 't' THEN 0
                    WHEN relkind IN ('i', 'I') THEN pg_catalog.hashint8(oid::pg_catalog.int8 + pg_catalog.hashname(relname) + relispartition::pg_catalog.int4)
                    ELSE pg_catalog.hash_record(ROW(oid, relname, relnamespace, relowner, relkind, relpersistence, relreplident,
                                                    relrowsecurity, relforcerowsecurity, relacl)) END) AS digest
    FROM pg_catalog.pg_class
    WHERE oid >= 16384 AND (relpersistence = 't' OR relnamespace <> 'pg_toast'::pg_catalog.regnamespace)
), temp AS MATERIALIZED (
    SELECT pg_catalog.unnest(temporary) FROM class
), bulk (attributes, defaults, constraints, indexes) AS MATERIALIZED (
    SELECT (SELECT {{template "sum" .}} FROM pg_catalog.pg_attribute WHERE {{template "summed attribute" .}}),
           (SELECT {{template "sum" .}} FROM pg_catalog.pg_attrdef),
           (SELECT {{template "sum" .}} FROM pg_catalog.pg_constraint),
           (SELECT {{template "sum" .}} FROM pg_catalog.pg_index)
)
SELECT {{template "end of log"}},
    (SELECT attributes FROM bulk), (SELECT defaults FROM bulk), (SELECT constraints FROM bulk), (SELECT indexes FROM bulk),
    pg_catalog.concat_ws(' ',
    (SELECT coalesce(digest, 0) FROM class),
    (SELECT pg_catalog.concat_ws(' ',
        attributes - (SELECT {{template "sum" .}} FROM pg_catalog.pg_attribute WHERE attrelid = ANY (temporary) AND {{template "summed attribute" .}}),
        defaults - (SELECT {{template "sum" .}} FROM pg_catalog.pg_attrdef WHERE adrelid = ANY (temporary)),
        constraints - (SELECT {{template "sum" .}} FROM pg_catalog.pg_constraint WHERE conrelid = ANY (temporary)),
        indexes - (SELECT {{template "sum" .}} FROM pg_catalog.pg_index WHERE indrelid = ANY (temporary))) FROM bulk, class),
    (SELECT {{template "sum" .}} FROM pg_catalog.pg_trigger WHERE tgrelid NOT IN (TABLE temp)),
    (SELECT {{template "sum" .}} FROM pg_catalog.pg_rewrite WHERE ev_class NOT IN (TABLE temp)),
    (SELECT {{template "sum" .}} FROM pg_catalog.pg_inherits WHERE inhrelid NOT IN (TABLE temp)),
    (SELECT {{template "sum" .}} FROM pg_catalog.pg_type WHERE typnamespace NOT IN (
        SELECT oid FROM pg_catalog.pg_namespace WHERE nspname LIKE 'pg\_%')),
    (SELECT {{template "sum" .}} FROM pg_catalog.pg_namespace WHERE nspname NOT LIKE 'pg\_%'),
    (SELECT {{template "sum" .}} FROM pg_catalog.pg_enum),
    (SELECT {{template "sum" .}} FROM pg_catalog.pg_collation WHERE oid >= 16384),
    (SELECT {{template "sum" .}} FROM pg_catalog.pg_opclass WHERE oid >= 16384),
    (SELECT {{template "sum" .}} FROM pg_catalog.pg_extension),
    (SELECT {{template "sum" .}} FROM pg_catalog.pg_proc WHERE oid >= 16384),
    (SELECT {{template "sum" .}} FROM pg_catalog.pg_description WHERE objoid >= 16384),
    (SELECT {{template "sum" .}} FROM pg_catalog.pg_auth_members),
    (SELECT {{template "sum" .}} FROM pg_catalog.pg_publication),
    (SELECT {{template "sum" .}} FROM pg_catalog.pg_publication_rel),
    {{if ge .Major 15}}(SELECT {{template "sum" .}} FROM pg_catalog.pg_publication_namespace),{{end}}
    (SELECT {{template "sum" .}} FROM pg_catalog.pg_subscription_rel),
    (SELECT sum(pg_catalog.hash_record(ROW(oid, rolname, rolsuper, rolbypassrls, rolinherit))) FROM pg_catalog.pg_roles),
    (SELECT sum(pg_catalog.hash_record(ROW(oid, subname, subowner, subenabled, subbinary, subslotname, subpublications
        {{if ge .Major 15}}, subdisableonerr{{end}}{{if ge .Major 16}}, subrunasowner, suborigin{{end}})))
     FROM pg_catalog.pg_subscription
     WHERE subdbid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())))
{{define "sum" -}}
coalesce(sum({{if ge .Major 18}}pg_catalog.hashxid(xmin){{else}}pg_catalog.hash_array(ARRAY[xmin]){{end}}), 0)
{{- end}}
{{define "summed attribute" -}}
{{/* Before 18, hashing a system column's row takes longer than telling it from the others. */ -}}
{{if ge .Major 18}}true{{else}}attnum > 0{{end}}
{{- end}}
