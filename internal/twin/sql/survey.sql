-- A Site, and the tables that the role may not read. Of the settings only those
-- named are read: others can be secrets. Going through JSON reads columns that
-- only some versions have.
WITH db AS (
    SELECT d.oid, d.datname, d.datdba, d.encoding, pg_catalog.to_jsonb(d) AS j
    FROM pg_catalog.pg_database d WHERE d.datname = pg_catalog.current_database()
), stored AS (
    SELECT DISTINCT ON (s.setrole, c.name) s.setrole, c.name, pg_catalog.substr(item, pg_catalog.length(c.name) + 2) AS value
    FROM db, pg_catalog.pg_db_role_setting s, pg_catalog.unnest(s.setconfig) item,
         LATERAL (SELECT pg_catalog.lower(pg_catalog.split_part(item, '=', 1))) c (name)
    WHERE s.setdatabase IN (0, db.oid) AND c.name IN ({{literals .}})
    ORDER BY s.setrole, c.name, s.setdatabase DESC
)
SELECT pg_catalog.json_build_object(
    'founder', pg_catalog.pg_get_userbyid(10),
    'database', pg_catalog.json_build_object(
        'name', db.datname, 'owner', pg_catalog.pg_get_userbyid(db.datdba),
        'encoding', pg_catalog.pg_encoding_to_char(db.encoding), 'collate', j->>'datcollate', 'ctype', j->>'datctype',
        'provider', CASE j->>'datlocprovider' WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' END,
        'locale', coalesce(j->>'datlocale', j->>'daticulocale'),
        'settings', (
            SELECT pg_catalog.json_object_agg(pg_catalog.lower(p.name), coalesce(s.value, p.reset_val))
            FROM pg_catalog.pg_settings p LEFT JOIN stored s ON s.setrole = 0 AND s.name = pg_catalog.lower(p.name)
            WHERE pg_catalog.lower(p.name) IN ({{literals .}})
              AND (s.value IS NOT NULL OR p.name = 'TimeZone' OR NOT EXISTS (
                  SELECT FROM stored own WHERE own.name = pg_catalog.lower(p.name) AND pg_catalog.pg_get_userbyid(own.setrole) = SESSION_USER)))),
    'roles', (
        SELECT pg_catalog.json_agg(pg_catalog.json_build_object(
            'name', r.rolname, 'superuser', r.rolsuper, 'bypass_rls', r.rolbypassrls, 'no_inherit', NOT r.rolinherit,
            'settings', (SELECT pg_catalog.json_object_agg(s.name, s.value) FROM stored s WHERE s.setrole = r.oid),
            'member_of', (
                SELECT pg_catalog.json_agg(pg_catalog.json_build_object('role', name, 'no_inherit', NOT inherits, 'no_set', NOT sets) ORDER BY name)
                FROM (SELECT pg_catalog.pg_get_userbyid(m.roleid) AS name,
                             pg_catalog.bool_or(coalesce((pg_catalog.to_jsonb(m)->>'inherit_option')::boolean, r.rolinherit)) AS inherits,
                             pg_catalog.bool_or(coalesce((pg_catalog.to_jsonb(m)->>'set_option')::boolean, true)) AS sets
                      FROM pg_catalog.pg_auth_members m WHERE m.member = r.oid GROUP BY m.roleid) granted)) ORDER BY r.rolname)
        FROM pg_catalog.pg_roles r WHERE r.rolname !~ '^pg_')),
    (SELECT coalesce(pg_catalog.json_agg(pg_catalog.format('%I.%I', n.nspname, c.relname) ORDER BY n.nspname, c.relname), '[]')
     FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
     WHERE c.oid >= 16384 AND c.relkind IN ('r', 'p') AND c.relpersistence <> 't'
       AND NOT (pg_catalog.has_table_privilege(c.oid, 'SELECT') AND pg_catalog.has_schema_privilege(n.oid, 'USAGE'))
       AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend e
                       WHERE e.classid = 'pg_catalog.pg_class'::pg_catalog.regclass AND e.objid = c.oid AND e.deptype = 'e'))
FROM db
