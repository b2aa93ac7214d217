SELECT oid, conrelid, contypid, conname, contype, NOT convalidated,
       {{if ge .Major 18}}NOT conenforced{{else}}false{{end}}, coninhcount > 0,
       CASE WHEN contype IN ('f', 'n') THEN conkey END, confrelid, conbin::pg_catalog.text,
       CASE WHEN conexclop IS NOT NULL THEN
            ARRAY(SELECT o.oprname FROM pg_catalog.unnest(conexclop) WITH ORDINALITY AS k (op, n)
                  JOIN pg_catalog.pg_operator o ON o.oid = k.op ORDER BY k.n) END
FROM pg_catalog.pg_constraint
WHERE {{template "listed constraint"}} AND {{.InScope "conrelid"}}
{{define "listed constraint" -}}
CASE contype WHEN 'n' THEN NOT convalidated WHEN 'p' THEN conexclop IS NOT NULL ELSE contype IN ('c', 'f', 'u', 'x') END
{{- end}}
