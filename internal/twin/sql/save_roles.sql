{{range .}}CREATE TABLE public.saved_{{.}} AS TABLE pg_catalog.{{.}};
{{end}}
