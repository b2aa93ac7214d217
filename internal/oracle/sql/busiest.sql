-- Tables' OIDs, those that were written most first. Parameter: the OIDs.
SELECT t FROM pg_catalog.unnest($1::pg_catalog.oid[]) t
ORDER BY pg_catalog.pg_stat_get_tuples_inserted(t) + pg_catalog.pg_stat_get_tuples_updated(t) DESC, t
