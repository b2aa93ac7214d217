-- The rights that reach past a read-only transaction, of the role and of any that it can become.
SELECT session_user::pg_catalog.text, r.rolname::pg_catalog.text,
    CASE WHEN r.rolsuper THEN 'SUPERUSER' WHEN r.rolreplication THEN 'REPLICATION' ELSE '' END
FROM pg_catalog.pg_roles r
WHERE pg_catalog.pg_has_role(session_user, r.oid, 'MEMBER')
    AND (r.rolsuper OR r.rolreplication
        OR r.rolname IN ('pg_execute_server_program', 'pg_read_server_files', 'pg_write_server_files', 'pg_signal_backend',
            'rds_replication', 'rds_superuser', 'cloudsqlsuperuser', 'azure_pg_admin'))
ORDER BY r.rolname = session_user DESC, r.rolname
LIMIT 1
