-- Makes each holder a member of every role, but for the twin's own and those
-- that would close a circle.
DECLARE
    holder pg_catalog.name;
    missing pg_catalog.text;
BEGIN
    FOREACH holder IN ARRAY ARRAY[{{literals .}}] LOOP
        SELECT pg_catalog.string_agg(pg_catalog.quote_ident(r.rolname), ', ') INTO missing
        FROM pg_catalog.pg_roles r, pg_catalog.pg_roles h
        WHERE h.rolname = holder AND r.oid >= 16384 AND r.rolname NOT IN ('schemalag_migrator', 'schemalag_writer')
          AND NOT EXISTS (SELECT FROM pg_catalog.pg_auth_members m WHERE m.roleid = r.oid AND m.member = h.oid)
          AND NOT pg_catalog.pg_has_role(r.oid, h.oid, 'MEMBER');
        IF missing IS NOT NULL THEN
            EXECUTE pg_catalog.format('GRANT %s TO %I', missing, holder);
        END IF;
    END LOOP;
END
