CREATE EXTENSION citext;
CREATE EXTENSION hstore;
CREATE EXTENSION ltree;
CREATE TYPE state AS ENUM ('new', 'paid');
CREATE TYPE more_states AS ENUM ('new', 'paid', 'on hold');
CREATE TYPE digit AS ENUM ('1', '2');
CREATE TYPE geo AS (lat int, lon int);
CREATE TYPE swapped AS (lon int, lat int);
CREATE TYPE wide_geo AS (lat bigint, lon float8);
CREATE TYPE geo3 AS (lat int, lon int, height int);
CREATE TYPE xy AS (x float8, y float8);
CREATE TYPE parcel AS (label varchar(3), states state[], spot geo);
CREATE TYPE big_parcel AS (label varchar(9), states more_states[], spot geo);
CREATE DOMAIN code AS varchar(3);
CREATE DOMAIN quantity AS int;
CREATE TYPE textrange AS RANGE (subtype = text, collation = "C");

-- Reading a record of one field hands the field's text to its type's input
-- function, with its typmod, just as the apply worker does.
CREATE PROCEDURE wrap(n int, type text) LANGUAGE plpgsql AS $wrap$
BEGIN
  EXECUTE format('CREATE TYPE public.wrapper%s AS (v %s)', n, type);
  EXECUTE format($f$
    CREATE FUNCTION public.read%1$s(texts text[], OUT stored text, OUT error text, OUT sent bytea)
    RETURNS SETOF record LANGUAGE plpgsql AS $$
    DECLARE
      t text;
      w public.wrapper%1$s;
    BEGIN
      FOREACH t IN ARRAY texts LOOP
        stored := NULL; error := ''; sent := NULL;
        BEGIN
          w := ('("' || replace(replace(t, '\', '\\'), '"', '\"') || '")')::public.wrapper%1$s;
          stored := format('%%s', w.v);
          sent := substr(record_send(w), 13);
        EXCEPTION WHEN OTHERS THEN
          IF stored IS NULL THEN stored := ''; error := SQLERRM; END IF;
        END;
        RETURN NEXT;
      END LOOP;
    END $$ $f$, n);
END $wrap$;
