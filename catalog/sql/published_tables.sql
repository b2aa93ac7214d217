SELECT oid, prpubid, prrelid,
       {{if ge .Major 15}}prattrs::pg_catalog.int2[], prqual::pg_catalog.text
       {{else}}NULL::pg_catalog.int2[], NULL::pg_catalog.text{{end}}
FROM pg_catalog.pg_publication_rel
