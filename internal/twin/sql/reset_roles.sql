-- Puts the catalogs of roles back as they were saved. The database in which the
-- changes could have left traces is gone.
{{range .}}DELETE FROM pg_catalog.{{.}} c WHERE c::text NOT IN (SELECT s::text FROM public.saved_{{.}} s);
INSERT INTO pg_catalog.{{.}} SELECT * FROM public.saved_{{.}} s WHERE s::text NOT IN (SELECT c::text FROM pg_catalog.{{.}} c);
{{end}}
