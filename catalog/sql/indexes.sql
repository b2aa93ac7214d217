SELECT indexrelid, indrelid, indnkeyatts,
       indkey::pg_catalog.int2[], indcollation::pg_catalog.oid[], indclass::pg_catalog.oid[],
       indisunique, indisprimary, indisexclusion, {{if ge .Major 15}}indnullsnotdistinct{{else}}false{{end}},
       NOT indimmediate, indisreplident, NOT indisvalid, NOT indisready,
       indexprs::pg_catalog.text, indpred::pg_catalog.text
FROM pg_catalog.pg_index
WHERE indrelid >= 16384 AND indislive
  AND (indrelid IN (SELECT oid FROM pg_catalog.pg_class WHERE relkind IN ('r', 'p'))) IS TRUE
