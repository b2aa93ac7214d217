-- The slot of each enabled subscription, and whether all its tables are ready.
SELECT s.subslotname::pg_catalog.text,
       NOT EXISTS (SELECT FROM pg_catalog.pg_subscription_rel r WHERE r.srsubid = s.oid AND r.srsubstate <> 'r')
FROM pg_catalog.pg_subscription s WHERE s.subenabled
