package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func pgDump(t *testing.T, db *pgtest.DB, flags ...string) string {
	t.Helper()
	text, err := exec.CommandContext(t.Context(), db.Server.Tool("pg_dump"), append(flags, "--schema-only", db.DSN("postgres"))...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestDiffOfDumps(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	u := dbaOf(t, link, "app").with("SCHEMALAG_PG_BINDIR=" + link.Sub.Server.BinDir)
	before := pgDump(t, link.Pub)
	link.Pub.Exec(t, addNickname)
	u.write("before.sql", before)
	u.write("pub.sql", pgDump(t, link.Pub))
	u.write("sub.sql", "\ufeff"+strings.ReplaceAll(pgDump(t, link.Sub, "--create", "--clean"), "\n", "\r\n"))
	u.write("cut.sql", before[:len(before)/2])
	u.write("custom", pgDump(t, link.Pub, "--format=custom"))
	u.run(0, words("snapshot -o both.json")...)
	offline, unseen := u.offline(), "unseen "+link.Name

	doc := offline.finds(1, words("diff sub.sql pub.sql"), missingNickname, unseen)
	contains(t, doc.Headline, link.Name+" (pub.sql → sub.sql) will halt")
	u.on(link.Pub.DSN("app"), "").finds(1, words("diff sub.sql"), missingNickname, unseen)
	doc = offline.finds(3, words("diff both.json before.sql"), "unseen publisher")
	if len(doc.Changes) != 1 || len(doc.Changes[0].Changes) != 1 || doc.Changes[0].Changes[0].Line != "column public.orders.nickname removed" {
		t.Errorf("got %+v", doc.Changes)
	}
	for args, why := range map[string]string{
		"cut.sql sub.sql":              "cut.sql: the dump is cut short",
		"custom sub.sql":               "pg_restore --schema-only",
		"subscriber:both.json pub.sql": "knows its own sides",
		"publisher:sub.sql pub.sql":    "sub.sql has no publication",
	} {
		contains(t, offline.run(3, words("diff "+args)...).stderr, why)
	}
	link.Pub.Exec(t, "INSERT INTO customers VALUES (1)")
	link.Settle(t) // The dump's subscription has not touched the real slot.
}

func TestBundle(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	link.Pub.Exec(t, "INSERT INTO customers VALUES (1, 'Private Person');"+addNickname)
	u := dbaOf(t, link, "postgres").with("SCHEMALAG_PG_BINDIR=" + link.Sub.Server.BinDir)
	u.write("b.json", "old")
	for args, why := range map[string]string{
		"--bundle b.json": "exists already", "--sample 1": "only a bundle", "--bundle -": "not to stdout", "--bundle c --sample=-1": "0 or more",
		"--bundle c --side publisher": "both sides", "--bundle c -o d": "not both",
	} {
		contains(t, u.run(3, words("snapshot "+args)...).stderr, why)
	}

	lacks(t, u.run(0, words("snapshot --bundle b.json --force")...).stdout, "real rows")
	lacks(t, u.read("b.json"), "Private Person")
	if info, err := os.Stat(filepath.Join(u.dir, "b.json")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
	u.offline().finds(1, words("diff b.json"), missingNickname)
	u.write("m.sql", addNickname)
	for args, why := range map[string]string{
		"--bundle b.json --subscription x": `no subscription "x"`, "--bundle b.json --publication x": "not made for these", "--bundle m.sql": "m.sql: not a bundle",
		"--bundle b.json --publisher-dump m.sql": "not both", "--publisher-dump m.sql": "a dump of each side", "--publisher-dump b.json --subscriber-dump m.sql": "is JSON",
	} {
		contains(t, u.offline().run(3, words("preflight m.sql "+args)...).stderr, why)
	}

	contains(t, u.run(0, words("snapshot --bundle rows.json --sample 5 --label v1")...).stdout, "real rows")
	contains(t, u.read("rows.json"), "Private Person")
	u.offline().finds(1, words("diff v1 rows.json"), missingNickname)
}
