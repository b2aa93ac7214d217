SELECT indexrelid, indrelid, indnkeyatts,
       pg_catalog.int2vectorsend(indkey), pg_catalog.oidvectorsend(indcollation), pg_catalog.oidvectorsend(indclass),
       indisunique, indisprimary, indisexclusion, {{if ge .Major 15}}indnullsnotdistinct{{else}}false{{end}},
       NOT indimmediate, indisreplident, NOT indisvalid, NOT indisready,
       indexprs::pg_catalog.text, indpred::pg_catalog.text
FROM pg_catalog.pg_index
WHERE indrelid >= 16384 AND indislive AND {{.InScope "indrelid"}}
  AND (indrelid IN (SELECT oid FROM pg_catalog.pg_class WHERE relkind IN ('r', 'p') AND {{.InScope "oid"}})) IS TRUE
