-- Lets the daemon watch the stream, and so see every row. Without it, it judges the catalogs alone.
ALTER ROLE schemalag REPLICATION;

-- The subscription's role.
\getenv password REPLICATOR_PASSWORD
CREATE ROLE replicator LOGIN REPLICATION PASSWORD :'password' IN ROLE pg_read_all_data;

CREATE PUBLICATION shop_pub FOR ALL TABLES;

INSERT INTO customers (email) VALUES ('first@example.com'), ('second@example.com');
INSERT INTO orders (customer_id, total) VALUES (1, 19.90), (2, 5.00);
