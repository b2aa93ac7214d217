SELECT p.oid, p.pubname, p.puballtables, p.pubviaroot, {{if ge .Major 18}}p.pubgencols = 's'{{else}}false{{end}},
       p.pubinsert, p.pubupdate, p.pubdelete, p.pubtruncate,
       {{if ge .Major 15}}ARRAY(SELECT pnnspid FROM pg_catalog.pg_publication_namespace WHERE pnpubid = p.oid)
       {{else}}NULL::pg_catalog.oid[]{{end}}
FROM pg_catalog.pg_publication p
ORDER BY p.pubname
