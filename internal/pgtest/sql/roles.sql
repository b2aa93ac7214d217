CREATE ROLE app LOGIN;
CREATE ROLE applier LOGIN;
CREATE ROLE monitor LOGIN REPLICATION BYPASSRLS;
GRANT pg_monitor, pg_read_all_data TO monitor;
