-- Only the stream watcher needs this right.
ALTER ROLE monitor REPLICATION;

CREATE PUBLICATION shop_pub FOR ALL TABLES;

INSERT INTO public.customers (email) VALUES ('first@example.com'), ('second@example.com');
INSERT INTO public.products VALUES ('MUG', 'Mug', 9.50), ('TEA', 'Tea, 250 g', 6.00);
INSERT INTO public.orders (customer_id, sku, quantity) VALUES (1, 'MUG', 1), (2, 'TEA', 3);
