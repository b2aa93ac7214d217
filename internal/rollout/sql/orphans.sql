-- Deletes the rows that break a foreign key, in the tables that can send a DELETE.
DO $$
DECLARE statement text; deleted bigint; again bool := true;
BEGIN
  SET LOCAL session_replication_role = replica;
  WHILE again LOOP
    again := false;
    FOR statement IN
      SELECT format('DELETE FROM %1$s c WHERE ROW(%2$s) IS NOT NULL AND NOT EXISTS (SELECT FROM %3$s p WHERE ROW(%4$s) = ROW(%2$s))',
        conrelid::regclass, string_agg('c.' || quote_ident(own.attname), ', ' ORDER BY n),
        confrelid::regclass, string_agg('p.' || quote_ident(other.attname), ', ' ORDER BY n))
      FROM pg_catalog.pg_constraint k CROSS JOIN unnest(conkey, confkey) WITH ORDINALITY AS key (own, other, n)
      JOIN pg_catalog.pg_attribute own ON (own.attrelid, own.attnum) = (conrelid, key.own)
      JOIN pg_catalog.pg_attribute other ON (other.attrelid, other.attnum) = (confrelid, key.other)
      WHERE contype = 'f' AND conparentid = 0 GROUP BY k.oid, conrelid, confrelid
    LOOP
      BEGIN
        EXECUTE statement;
        GET DIAGNOSTICS deleted = ROW_COUNT;
        again := again OR deleted > 0;
      EXCEPTION WHEN object_not_in_prerequisite_state THEN NULL;
      END;
    END LOOP;
  END LOOP;
END $$
