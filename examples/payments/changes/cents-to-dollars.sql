-- The producer now stores whole dollars. The column is a bigint as before.
CREATE OR REPLACE FUNCTION stored_amount(dollars numeric) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN round(dollars);
CALL take_payments(20);
