-- play sends a row from one table to another, as the apply worker does: by text.
-- The table bare has the subscriber's columns and no constraints.
CREATE FUNCTION play(publisher text, subscriber text, bare text, requirement text, names text[], cells text[],
                     OUT sent text[], OUT outcome text) LANGUAGE plpgsql AS $$
DECLARE
    literals text := (SELECT string_agg(quote_nullable(cell), ',') FROM unnest(cells) cell);
    output text := (SELECT string_agg(format('CASE WHEN num_nulls(%I) = 0 THEN concat(%1$I) END', n), ',') FROM unnest(names) n);
BEGIN
    outcome := 'not written';
    EXECUTE format('INSERT INTO %I VALUES (%s) RETURNING ARRAY[%s]', publisher, literals, output) INTO sent;
    literals := (SELECT string_agg(quote_nullable(cell), ',') FROM unnest(sent) cell);
    outcome := 'not read';
    EXECUTE format('INSERT INTO %I VALUES (%s)', bare, literals);
    outcome := 'false';
    EXECUTE format('INSERT INTO %I VALUES (%s)', subscriber, literals);
    outcome := 'passed';
    EXECUTE format('INSERT INTO %I VALUES (%s) RETURNING coalesce((%s)::text, ''null'')', bare, literals, requirement) INTO outcome;
EXCEPTION WHEN data_exception OR feature_not_supported OR integrity_constraint_violation THEN
    IF SQLERRM ~ 'underflow|(date|timestamp) out of range' THEN
        outcome := 'not judged';
    END IF;
END $$;

CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy');
CREATE TYPE reversed AS ENUM ('happy', 'ok', 'sad');
CREATE TYPE pair AS (x int, y int);
CREATE DOMAIN code AS varchar(4);
CREATE COLLATION homemade FROM "C";
-- A build without ICU gets a stand-in, which is in public and so of unknown order.
DO $$ BEGIN
    IF to_regcollation('"en-x-icu"') IS NULL THEN
        CREATE COLLATION "en-x-icu" FROM "C";
    END IF;
END $$;
CREATE FUNCTION valid(text) RETURNS boolean LANGUAGE sql IMMUTABLE RETURN $1 <> 'bad';
CREATE FUNCTION score(text) RETURNS int LANGUAGE sql IMMUTABLE RETURN length($1);
