-- Version 2 of the event says amount_cents. The mapper in take_payments still reads total_cents.
CREATE OR REPLACE FUNCTION order_event(dollars numeric) RETURNS jsonb LANGUAGE sql IMMUTABLE
    RETURN jsonb_build_object('version', 2, 'amount_cents', round(dollars * 100));
CALL take_payments(20);
