-- A new code path forgets the amount.
INSERT INTO payments (status, event, total_cents) SELECT 'pending', order_event(25), 2500 FROM generate_series(1, 20);
