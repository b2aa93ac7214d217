DECLARE absent int := 0; waiting bigint; waited bigint;
BEGIN
  LOOP
    SELECT count(*) INTO waiting FROM pg_subscription_rel r JOIN pg_subscription s ON s.oid = r.srsubid
      WHERE subname IN ({subscriptions}) AND srsubstate NOT IN ('r', 's');
    EXIT WHEN waiting = 0;
    absent := CASE WHEN waiting < waited THEN 0
      WHEN EXISTS (SELECT FROM pg_stat_subscription WHERE subname IN ({subscriptions}) AND relid IS NOT NULL) THEN absent ELSE absent + 1 END;
    waited := waiting;
    IF absent > 600 THEN
      RAISE EXCEPTION 'a table is not being copied: run schemalag check';
    END IF;
    COMMIT;
    PERFORM pg_sleep(0.05);
  END LOOP;
END
