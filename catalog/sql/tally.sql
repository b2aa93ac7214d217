-- How many rows each relation has in the catalogs from which one can be deleted with no other trace. These are the rows
-- that the other queries give. Domains' constraints belong to relation 0. A catalog that stands still is left out.
SELECT owner, pg_catalog.count(*) FROM ({{template "owned rows" .}}) owned WHERE {{.InScope "owner"}} GROUP BY owner
{{define "owned rows" -}}
SELECT oid AS owner, xmin FROM pg_catalog.pg_class WHERE oid >= 16384 AND {{template "listed relation"}}
UNION ALL SELECT adrelid, xmin FROM pg_catalog.pg_attrdef WHERE {{not .Still.Defaults}}
UNION ALL SELECT conrelid, xmin FROM pg_catalog.pg_constraint WHERE {{not .Still.Constraints}} AND {{template "listed constraint"}}
UNION ALL SELECT inhrelid, xmin FROM pg_catalog.pg_inherits WHERE NOT inhdetachpending
UNION ALL SELECT tgrelid, xmin FROM pg_catalog.pg_trigger WHERE {{template "listed trigger"}}
UNION ALL SELECT objoid, xmin FROM pg_catalog.pg_description
          WHERE objoid >= 16384 AND classoid = 'pg_catalog.pg_class'::pg_catalog.regclass
{{- end}}
