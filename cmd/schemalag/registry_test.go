package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestRegistryRefusesBreakingVersions(t *testing.T) {
	t.Parallel()
	db := pgtest.Publisher(t).NewDB(t)
	db.Exec(t, shop+`CREATE TABLE "Odd/../name" (id int PRIMARY KEY);`)
	u := newDBA(t).on(db.DSN("app"), "")
	run := func(code int, line string) string {
		t.Helper()
		r := u.run(code, words(line)...)
		return r.stdout + r.stderr
	}
	files := func() int {
		found, _ := filepath.Glob(filepath.Join(u.dir, defaultRegistry, "*", "*.json"))
		return len(found)
	}
	contains(t, run(3, "registry check"), "there is no registry")
	contains(t, run(3, "registry add"), "has no publication")
	db.Exec(t, "CREATE PUBLICATION pub FOR ALL TABLES")
	contains(t, run(3, "registry add --publication bup"), "no publication bup")
	contains(t, run(0, "registry add"), "Added 3 versions")
	contains(t, run(0, "registry add"), "nothing to add")

	db.Exec(t, "ALTER TABLE orders ADD nickname text NOT NULL DEFAULT ''")
	contains(t, run(0, "registry check"), "version 2 of public.orders can be added; upgrade the subscribers first")
	run(0, "snapshot --out pub.json --label v2")
	contains(t, u.offline().run(0, words("registry check pub.json")...).stdout, "version 2 of public.orders can be added")
	contains(t, u.offline().run(0, words("registry add v2")...).stdout, "Added version 2 of public.orders")

	db.Exec(t, "ALTER TABLE orders DROP nickname; ALTER TABLE customers ADD note text")
	contains(t, run(1, "registry add"), "Version 3 of public.orders is refused: it breaks BACKWARD", "missing-column", "nothing was added")
	contains(t, run(1, "registry check --format github"), "::error file=schemalag-registry/public.orders/0002.json")
	contains(t, run(1, "registry check --format junit"), "<failure")
	contains(t, run(1, "registry check --format nagios"), "SCHEMALAG WARNING", "refused=1")
	contains(t, run(1, "registry check --format markdown"), "missing-column")
	run(0, "registry mode forward orders")
	var doc struct {
		Verdict  string
		Subjects []struct {
			Subject, Mode string
			Compatible    bool `json:"is_compatible"`
			Conflicts     []struct{ Rule, Direction string }
		}
	}
	if err := json.Unmarshal([]byte(run(1, "registry check --include orders --format json")), &doc); err != nil || doc.Verdict != "diverges" ||
		len(doc.Subjects) != 1 || doc.Subjects[0].Compatible || doc.Subjects[0].Conflicts[0].Rule != "required-column-dropped" {
		t.Errorf("got %+v, %v", doc, err)
	}
	contains(t, run(0, "registry mode NONE orders"), "fails every check")
	contains(t, run(1, "registry add"), "other teams may read it")
	if files() != 4 {
		t.Errorf("there are %d versions", files())
	}
	contains(t, run(3, "registry mode NONE ordres --unshared"), "matches", "ordres")
	run(0, "registry mode NONE orders --unshared")
	contains(t, run(0, "registry add"), "Added 2 versions")
	contains(t, run(0, "registry list orders"), "read by no other team", "version 3", "nickname")

	db.Exec(t, "DROP TABLE customers")
	contains(t, run(1, "registry check"), "no longer published", "missing-table")
	u.write(defaultRegistry+"/public.customers/0002.json", "<<<<<<< HEAD\n")
	contains(t, run(3, "registry check"), "The registry is damaged", "merge conflict")
	contains(t, run(3, "registry list"), "The registry is damaged", "public.orders")
}

func TestRegistryReadsADump(t *testing.T) {
	t.Parallel()
	const schema = `CREATE TABLE public.orders (id integer PRIMARY KEY, code varchar(3) CHECK (code IN ('a', 'b')));
CREATE PUBLICATION pub FOR ALL TABLES;`
	db := pgtest.Publisher(t).NewDB(t)
	db.Exec(t, schema)
	u := newDBA(t)
	u.write("schema.sql", schema)
	contains(t, u.run(0, words("registry add schema.sql")...).stdout, "Added version 1 of public.orders")
	contains(t, u.run(0, "registry", "check", "--publisher", db.DSN("app")).stdout, "1 unchanged")
}

func TestRegistryIsOpenOnALockedTable(t *testing.T) {
	t.Parallel()
	// A lock's transaction has an ID, and would hold up the making of slots on a shared server.
	db := pgtest.Start(t, nil).NewDB(t)
	db.Exec(t, shop+"CREATE PUBLICATION pub FOR ALL TABLES")
	if _, err := db.Connect(t, "postgres").Exec(t.Context(), "BEGIN; LOCK orders"); err != nil {
		t.Fatal(err)
	}
	u := newDBA(t).on(db.DSN("app"), "")
	contains(t, u.run(3, "registry", "add").stdout, "public.orders could not be checked", "locked")
	if _, err := os.Stat(filepath.Join(u.dir, defaultRegistry)); err == nil {
		t.Error("something was written")
	}

	u.run(0, words("registry add --include customers")...)
	other := db.Server.NewDB(t)
	other.Exec(t, shop)
	u.write("links.yaml", "registry: elsewhere\nlinks:\n  - {name: shop, registry: "+defaultRegistry+", publications: pub}")
	u.on(db.DSN("app"), other.DSN("app")).finds(3, words("check --config links.yaml"), "table-locked public.orders")
}

func TestWatchFollowsTheRegistry(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop), newSlack(t)
	plain := dbaOf(t, link, "app").with(slack.webhook())
	u := plain.with("SCHEMALAG_REGISTRY=versions")
	u.finds(3, words("check"), "unreadable-registry registry")
	u.run(0, words("registry mode FULL")...)

	// Turning it on for a link that is known already is a first sight too.
	plain.watch().stop()
	d := plain.watch("--registry", "versions")
	slack.next("2 findings from before it was compared with the registry", "No reminders")
	u.run(0, words("registry add")...)
	d.logs("verdict=compatible")

	link.Sub.Exec(t, addNickname)
	link.Pub.Exec(t, addNickname+"CREATE INDEX ON customers (name)")
	slack.next("is sent a version of public.orders that is not registered", "nickname", "FULL, would refuse")
	u.finds(1, words("check"), "unregistered-table public.orders")
	plain.finds(0, words("check"))
	contains(t, u.run(3, "verify").stdout, "Nothing to verify")

	first := "versions/public.orders/0001.json"
	kept := u.read(first)
	u.write(first, kept[:100])
	slack.next("could not be compared with the registry", "0001.json")
	u.write(first, kept)
	slack.next("unreadable-registry is gone")

	u.run(0, words("registry mode BACKWARD")...)
	u.run(0, words("registry add --include orders")...)
	lacks(t, slack.next("the publisher and the registry agree again on public.orders").Text, unproven)
	link.Pub.Exec(t, "ALTER TABLE customers ADD COLUMN last_word text")
	slack.next("public.customers")
	d.stop()
	lacks(t, d.log.String(), "level=ERROR")
}
