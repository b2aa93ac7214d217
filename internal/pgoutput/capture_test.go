package pgoutput_test

import (
	"encoding/hex"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/pgoutput"
	"github.com/schemalag/schemalag/internal/pgtest"
)

var update = flag.Bool("update", false, "write the captured messages to "+samplePath)

// samplePath holds a real server's messages in hex, one a line, as seeds for fuzzing.
const samplePath = "testdata/messages.hex"

func TestMain(m *testing.M) { pgtest.Main(m) }

// workload makes every kind of message. Each bulk insert overflows
// logical_decoding_work_mem, so that its transaction is streamed.
const workload = `
CREATE TYPE mood AS ENUM ('fine');
CREATE TABLE t (id int PRIMARY KEY, m mood, code varchar(5), big text);
ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
CREATE TABLE whole (id int); ALTER TABLE whole REPLICA IDENTITY FULL;
CREATE TABLE bare ();
CREATE TABLE bulk (id int);
CREATE PUBLICATION pub FOR ALL TABLES;
SELECT pg_create_logical_replication_slot(current_database(), 'pgoutput', false, current_setting('server_version_num')::int >= 150000);

INSERT INTO t VALUES (1, 'fine', '', NULL);
UPDATE t SET big = repeat('x', 2100);
UPDATE t SET id = 2;
DELETE FROM t;
INSERT INTO whole VALUES (7); UPDATE whole SET id = NULL; DELETE FROM whole;
INSERT INTO bare DEFAULT VALUES;
TRUNCATE t, whole RESTART IDENTITY;
SELECT pg_logical_emit_message(true, 'prefix', 'content');
BEGIN; INSERT INTO whole VALUES (8); PREPARE TRANSACTION 'kept'; COMMIT PREPARED 'kept';
BEGIN; INSERT INTO whole VALUES (9); PREPARE TRANSACTION 'undone'; ROLLBACK PREPARED 'undone';
BEGIN; INSERT INTO t VALUES (3); TRUNCATE bare; SELECT pg_logical_emit_message(true, 'prefix', 'streamed');
  INSERT INTO bulk SELECT 0 FROM generate_series(1, 1000); COMMIT;
BEGIN; SAVEPOINT s; INSERT INTO bulk SELECT 0 FROM generate_series(1, 1000); ROLLBACK TO s; COMMIT;
BEGIN; INSERT INTO bulk SELECT 0 FROM generate_series(1, 1000); PREPARE TRANSACTION 'large'; COMMIT PREPARED 'large';
SELECT pg_replication_origin_create(current_database()); SELECT pg_replication_origin_session_setup(current_database());
INSERT INTO whole VALUES (10);
`

// capture plays the workload and returns a function that reads it with options of pgoutput.
func capture(t *testing.T) (db *pgtest.DB, read func(options string) [][]byte) {
	t.Helper()
	db = pgtest.Publisher(t).NewDB(t)
	db.Exec(t, workload)
	return db, func(options string) [][]byte {
		t.Helper()
		return unhex(t, db.Value(t, fmt.Sprintf(`SET logical_decoding_work_mem = '64kB';
			SELECT encode(data, 'hex') FROM pg_logical_slot_peek_binary_changes(current_database(), NULL, NULL,
				'publication_names', 'pub', 'messages', 'on', %s)`, options)))
	}
}

func unhex(t testing.TB, lines string) (messages [][]byte) {
	t.Helper()
	for line := range strings.FieldsSeq(lines) {
		message, err := hex.DecodeString(line)
		if err != nil {
			t.Fatal(err)
		}
		messages = append(messages, message)
	}
	return messages
}

func sample(t testing.TB) [][]byte {
	t.Helper()
	text, err := os.ReadFile(samplePath)
	if err != nil {
		t.Fatal(err)
	}
	return unhex(t, string(text))
}

func saveSample(t *testing.T, messages [][]byte) {
	t.Helper()
	var text strings.Builder
	seen := map[string]bool{}
	for _, message := range messages {
		if pgoutput.Kind(message[0]) != pgoutput.KindInsert || !seen[string(message)] {
			seen[string(message)] = true
			fmt.Fprintf(&text, "%x\n", message)
		}
	}
	if err := os.WriteFile(samplePath, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
}
