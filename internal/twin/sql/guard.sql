-- Keeps subscriptions on the twin's own publisher, also in dynamic SQL, and gives
-- foreign tables a server that leads nowhere. The words are the superuser, the
-- connection string, the foreign server and the refusal.
CREATE FUNCTION pg_catalog.schemalag_guard() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $guard$
BEGIN
    IF tg_tag = 'CREATE SUBSCRIPTION' AND SESSION_USER <> {{literal (index . 0)}}
       OR EXISTS (SELECT FROM pg_subscription WHERE subconninfo IS DISTINCT FROM {{literal (index . 1)}}) THEN
        RAISE feature_not_supported USING MESSAGE = {{literal (index . 3)}};
    END IF;
END $guard$;
CREATE EVENT TRIGGER schemalag_no_create ON ddl_command_start WHEN TAG IN ('CREATE SUBSCRIPTION') EXECUTE FUNCTION pg_catalog.schemalag_guard();
CREATE EVENT TRIGGER schemalag_no_redirect ON ddl_command_end WHEN TAG IN ('ALTER SUBSCRIPTION') EXECUTE FUNCTION pg_catalog.schemalag_guard();
ALTER EVENT TRIGGER schemalag_no_create ENABLE ALWAYS;
ALTER EVENT TRIGGER schemalag_no_redirect ENABLE ALWAYS;

CREATE FOREIGN DATA WRAPPER {{index . 2}};
CREATE SERVER {{index . 2}} FOREIGN DATA WRAPPER {{index . 2}};
GRANT USAGE ON FOREIGN SERVER {{index . 2}} TO PUBLIC;
