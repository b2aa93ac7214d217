-- A bound holds only constants, so deparsing it without its table takes no lock.
SELECT oid, relnamespace, relname, relkind, relpersistence = 'u', relowner, relam, relreplident,
       relrowsecurity, relforcerowsecurity, relchecks, relispartition,
       coalesce(pg_catalog.pg_get_expr(relpartbound, 0), '')
FROM pg_catalog.pg_class
WHERE oid >= 16384 AND {{template "listed relation"}} AND {{.InScope "oid"}}
{{define "listed relation" -}}
relpersistence <> 't' AND relkind IN ('r', 'p', 'v', 'm', 'f', 'i', 'I', 'S', 'c') AND relnamespace <> 'pg_toast'::pg_catalog.regnamespace
{{- end}}
