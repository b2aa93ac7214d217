DECLARE
  target pg_lsn := pg_current_wal_insert_lsn();
  name text; slot record; reached pg_lsn; absent int;
BEGIN
  PERFORM txid_current(); -- its commit takes the log past the target
  COMMIT;
  FOREACH name IN ARRAY ARRAY[{slots}] LOOP
    reached := '0/0'; absent := 0;
    LOOP
      SELECT confirmed_flush_lsn AS lsn, active INTO slot FROM pg_replication_slots WHERE slot_name = name AND database = current_database();
      IF NOT FOUND THEN
        RAISE EXCEPTION 'this database has no slot %', name;
      END IF;
      EXIT WHEN slot.lsn >= target;
      absent := CASE WHEN slot.lsn > reached THEN 0 WHEN slot.active THEN absent ELSE absent + 1 END;
      reached := slot.lsn;
      {stopped}
      COMMIT;
      PERFORM pg_sleep(0.05);
    END LOOP;
  END LOOP;
END
