-- The relations that have a catalog row which may have been written since the horizon $1, and how many rows tally.sql counts
-- in all. A frozen row keeps its xmin, which after a wraparound can pass for a new one: that only costs time.
SELECT pg_catalog.count(*),
       pg_catalog.array_agg(owner) FILTER (WHERE {{template "new"}})
           || ARRAY(SELECT attrelid FROM pg_catalog.pg_attribute WHERE {{not .Still.Attributes}} AND {{template "new"}})
           || ARRAY(SELECT indrelid FROM pg_catalog.pg_index WHERE {{not .Still.Indexes}} AND {{template "new"}})
           || ARRAY(SELECT partrelid FROM pg_catalog.pg_partitioned_table WHERE {{template "new"}}),
       EXISTS (SELECT FROM pg_catalog.pg_proc WHERE oid < 16384 AND {{template "new"}})
FROM ({{template "owned rows" .}}) owned
{{define "new" -}}
pg_catalog.age(xmin) <= (SELECT pg_catalog.age($1::pg_catalog.xid)) AND pg_catalog.age(xmin) >= 0
{{- end}}
