-- A walsender's session. Parameters: wal_sender_timeout and
-- idle_session_timeout, then lock_timeout, in milliseconds.
SELECT pg_catalog.set_config(name, value, false)
FROM (VALUES
    -- The server hangs up on a frozen client, while streaming and while not.
    ('wal_sender_timeout', '%[1]d'),
    ('idle_session_timeout', '%[1]d'),
    ('lock_timeout', '%[2]d'),
    -- What a role's own settings could cut short.
    ('statement_timeout', '0'),
    ('transaction_timeout', '0'),
    -- Values look as they do to an apply worker.
    ('datestyle', 'ISO'),
    ('intervalstyle', 'postgres'),
    ('extra_float_digits', '3'),
    ('search_path', ''),
    -- A SQL_ASCII database may hold bytes that are not UTF-8.
    ('client_encoding', CASE WHEN pg_catalog.getdatabaseencoding() OPERATOR(pg_catalog.=) 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END)
) AS wanted (name, value)
WHERE pg_catalog.current_setting(name, true) IS NOT NULL
