-- The counters of subscription s by name, from PostgreSQL 15 on.
SELECT pg_catalog.json_object_agg(key, value)
FROM pg_catalog.pg_stat_get_subscription_stats(s.oid) stats, pg_catalog.jsonb_each(pg_catalog.to_jsonb(stats))
WHERE pg_catalog.jsonb_typeof(value) = 'number'
