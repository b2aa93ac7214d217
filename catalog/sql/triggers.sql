-- Before 15, the copy of a trigger on a partition counts as internal.
SELECT tgrelid, tgname, tgfoid, tgfoid::pg_catalog.regprocedure::pg_catalog.text, tgenabled, tgtype,
       tgattr::pg_catalog.int2[]
FROM pg_catalog.pg_trigger
WHERE {{template "listed trigger"}} AND {{.InScope "tgrelid"}}
{{define "listed trigger"}}(NOT tgisinternal OR tgconstraint = 0 OR tgenabled IN ('A', 'R')){{end}}
