-- How many rows each relation has in the catalogs from which one can be deleted with no other trace. The rows that are
-- counted are those that the other queries give. Domains' constraints belong to relation 0.
SELECT owner, pg_catalog.count(*) FROM ({{template "owned rows"}}) owned WHERE counted AND {{.InScope "owner"}} GROUP BY owner
{{define "owned rows" -}}
SELECT oid AS owner, xmin, {{template "listed relation"}} AS counted FROM pg_catalog.pg_class WHERE oid >= 16384
UNION ALL SELECT adrelid, xmin, true FROM pg_catalog.pg_attrdef
UNION ALL SELECT conrelid, xmin, {{template "listed constraint"}} FROM pg_catalog.pg_constraint
UNION ALL SELECT inhrelid, xmin, NOT inhdetachpending FROM pg_catalog.pg_inherits
UNION ALL SELECT tgrelid, xmin, {{template "listed trigger"}} FROM pg_catalog.pg_trigger
UNION ALL SELECT objoid, xmin, true FROM pg_catalog.pg_description
          WHERE objoid >= 16384 AND classoid = 'pg_catalog.pg_class'::pg_catalog.regclass
{{- end}}
