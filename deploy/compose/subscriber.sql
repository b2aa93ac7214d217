-- Lets the daemon see how far the subscription has come.
GRANT SELECT ON pg_catalog.pg_replication_origin_status TO schemalag;
GRANT EXECUTE ON FUNCTION pg_catalog.pg_show_replication_origin_status() TO schemalag;

-- In a connection string, a backslash escapes a quote or another backslash.
\getenv password REPLICATOR_PASSWORD
SELECT pg_catalog.format(
    $$host=publisher dbname=shop user=replicator password='%s'$$,
    pg_catalog.regexp_replace(:'password', $$['\\]$$, $$\\\&$$, 'g')
) AS connection \gset

CREATE SUBSCRIPTION orders_sub CONNECTION :'connection' PUBLICATION shop_pub;
