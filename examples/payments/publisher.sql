-- The producer: how a business fact becomes a row.
CREATE FUNCTION stored_amount(dollars numeric) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN round(dollars * 100);

CREATE FUNCTION stored_status(stage text) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN CASE stage WHEN 'settled' THEN 'complete' WHEN 'declined' THEN 'failed' ELSE 'pending' END;

CREATE FUNCTION order_event(dollars numeric) RETURNS jsonb LANGUAGE sql IMMUTABLE
    RETURN jsonb_build_object('version', 1, 'total_cents', round(dollars * 100));

CREATE PROCEDURE take_payments(n int) LANGUAGE sql AS $$
    INSERT INTO payments (amount, status, event, total_cents)
    SELECT stored_amount(dollars), stored_status(stage), event, (event ->> 'total_cents')::bigint
    FROM generate_series(1, n) i,
        LATERAL (SELECT 20 + i * 37 % 1500 AS dollars, (ARRAY['authorised', 'settled', 'settled', 'declined'])[i % 4 + 1] AS stage) fact,
        order_event(dollars) event
$$;

CALL take_payments(200);
