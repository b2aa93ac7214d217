-- kind is an exprKind. With a table of 0, pg_get_expr takes no lock.
SELECT w.n, pg_catalog.pg_get_expr(CASE w.kind
    WHEN 1 THEN (SELECT conbin FROM pg_catalog.pg_constraint WHERE oid = w.id)
    WHEN 2 THEN coalesce((SELECT adbin FROM pg_catalog.pg_attrdef WHERE oid = w.id),
                         (SELECT adbin FROM pg_catalog.pg_attrdef WHERE w.tree IS NOT NULL AND adbin::pg_catalog.text = w.tree LIMIT 1))
    WHEN 3 THEN (SELECT indexprs FROM pg_catalog.pg_index WHERE indexrelid = w.id)
    WHEN 4 THEN (SELECT indpred FROM pg_catalog.pg_index WHERE indexrelid = w.id)
    WHEN 5 THEN (SELECT partexprs FROM pg_catalog.pg_partitioned_table WHERE partrelid = w.id)
    {{if ge .Major 15}}WHEN 6 THEN (SELECT prqual FROM pg_catalog.pg_publication_rel WHERE oid = w.id){{end}}
    WHEN 7 THEN (SELECT typdefaultbin FROM pg_catalog.pg_type WHERE oid = w.id)
    END, w.rel)
FROM ROWS FROM (pg_catalog.unnest($1::pg_catalog.int2[]), pg_catalog.unnest($2::pg_catalog.oid[]),
                pg_catalog.unnest($3::pg_catalog.oid[]), pg_catalog.unnest($4::pg_catalog.text[]))
     WITH ORDINALITY AS w (kind, id, rel, tree, n)
