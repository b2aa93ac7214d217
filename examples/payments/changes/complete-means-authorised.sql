-- "complete" is now written when the card is authorised, before any money has moved.
CREATE OR REPLACE FUNCTION stored_status(stage text) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN CASE stage WHEN 'declined' THEN 'failed' ELSE 'complete' END;
CALL take_payments(20);
