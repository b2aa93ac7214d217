package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

const traffic = `\set id random(1, 60000)
UPDATE accounts SET balance = balance + 1 WHERE id = :id;
DELETE FROM accounts WHERE id = :id + 1;
INSERT INTO accounts (id, balance) VALUES (:id + 2, 0) ON CONFLICT DO NOTHING;
`

func TestBackfillUnderLoadIsKilledAndResumed(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, "CREATE TABLE accounts (id int PRIMARY KEY, balance int)")
	link.Pub.Exec(t, "INSERT INTO accounts SELECT generate_series(1, 60000), 0")
	link.Settle(t)
	link.Pub.Exec(t, "ALTER TABLE accounts ADD token uuid NOT NULL DEFAULT gen_random_uuid()")
	u := dbaOf(t, link, "postgres")
	u.write("traffic.sql", traffic)
	pgbench := exec.CommandContext(t.Context(), link.Pub.Server.Tool("pgbench"), "-n", "-T", "600", "-R", "50", "-f", filepath.Join(u.dir, "traffic.sql"), link.Pub.DSN("postgres"))
	if pgbench.Env = link.Pub.Server.Env(); pgbench.Start() != nil {
		t.Fatal("pgbench does not start")
	}

	first := u.background(words("repair --apply --yes")...)
	first.logs("backfill public.accounts.token")
	pgtest.Eventually(t, "some rows to be filled", func() bool {
		return link.Sub.Value(t, "SELECT count(token) > 3000 FROM accounts") == "t"
	})
	first.end(syscall.SIGKILL)
	wantValue(t, link.Sub, "SELECT attnotnull FROM pg_attribute WHERE attrelid = 'accounts'::regclass AND attname = 'token'", "f")

	if r := u.try(words("repair --apply --yes --allow-destructive")...); r.code != 0 || !strings.Contains(r.stdout, "SET NOT NULL") {
		t.Fatal(r)
	}
	_ = pgbench.Process.Kill()
	if _ = pgbench.Wait(); pgbench.ProcessState.Exited() {
		t.Fatal("pgbench has ended by itself")
	}
	link.Settle(t)
	const sum = "SELECT count(*), md5(string_agg(a::text, '' ORDER BY id)) FROM accounts a"
	wantValue(t, link.Sub, sum, link.Pub.Value(t, sum))
}

// The worst moment of a re-copy is while a stand-in has the table's name.
func TestRecopyIsKilledAndResumed(t *testing.T) {
	t.Parallel()
	pub, sub := pgtest.Publisher(t).NewDB(t), pgtest.Subscriber(t).NewDB(t)
	const schema = shop + `CREATE TABLE pings (id int NOT NULL, batch int, host text) PARTITION BY LIST (batch);
		CREATE TABLE pings_a PARTITION OF pings (PRIMARY KEY (id)) FOR VALUES IN (1);`
	sub.Exec(t, schema)
	pub.Exec(t, schema+"CREATE PUBLICATION pub FOR ALL TABLES WITH (publish_via_partition_root)")
	link := pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{})
	pub.Exec(t, "INSERT INTO pings VALUES (1, 1, 'x')")
	link.Settle(t)
	halt(t, link, "UPDATE pings SET host = 'y'; INSERT INTO orders VALUES (1, 5)")

	// The refresh waits for this lock.
	blocker := sub.Connect(t, "postgres")
	if _, err := blocker.Exec(t.Context(), "BEGIN; LOCK customers"); err != nil {
		t.Fatal(err)
	}
	u := dbaOf(t, link, "postgres")
	first := u.background(words("repair --apply --yes --allow-destructive --lock-timeout 50ms --retries 1000")...)
	first.logs("REFRESH PUBLICATION")
	first.logs("the lock is taken")
	first.end(syscall.SIGKILL)
	blocker.Close(t.Context())
	wantValue(t, sub, "TABLE pings_recopy", "1|1|x")

	u.repair(0, "--apply --yes --allow-destructive")
	wantValue(t, sub, "SELECT * FROM pings, orders", "1|1|y|1|5")
	wantValue(t, sub, "SELECT to_regclass('pings_recopy')", "")
	kept, _ := filepath.Glob(filepath.Join(u.stateDir(), "repair", "*", "backlog-*"))
	if len(kept) != 1 {
		t.Fatalf("the saved backlogs are %q", kept)
	}
	contains(t, u.read(strings.TrimPrefix(kept[0], u.dir)), `"operation":"update"`, `"value":"y"`)
	contains(t, u.run(0, "verify").stdout, "is verified")
}
