-- The daemon's role on both servers. It reads catalogs and statistics, and has no right on any table.
\getenv password MONITOR_PASSWORD
CREATE ROLE schemalag LOGIN PASSWORD :'password' IN ROLE pg_monitor;
