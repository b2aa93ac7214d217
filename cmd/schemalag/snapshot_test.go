package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func decoded(t *testing.T, text string) catalog.File {
	t.Helper()
	file, err := catalog.Decode([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestSnapshot(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	u := dbaOf(t, link, "app")

	contains(t, u.run(0, words("snapshot -o shop.json")...).stdout, "shop.json")
	first := u.read("shop.json")
	if file := decoded(t, first); file.Publisher.Publication("pub") == nil || file.Subscriber.Subscription(link.Name) == nil {
		t.Errorf("got %s", first)
	}
	if file := decoded(t, u.run(0, words("snapshot -o - --side publisher")...).stdout); file.Publisher == nil || file.Subscriber != nil {
		t.Errorf("got %+v", file)
	}
	if file := decoded(t, u.on("", link.Sub.DSN("app")).run(0, words("snapshot -o -")...).stdout); file.Publisher != nil || file.Subscriber == nil {
		t.Errorf("got %+v", file)
	}

	link.Pub.Exec(t, addNickname)
	contains(t, u.run(3, words("snapshot -o shop.json")...).stderr, "exists already", "--force")
	contains(t, u.on(link.Pub.DSN("app"), u.nowhere()).run(3, words("snapshot -o shop.json --force")...).stderr, "the subscriber could not be read")
	contains(t, u.run(3, words("snapshot -o none/shop.json")...).stderr, "cannot be written")
	contains(t, u.run(3, words("snapshot -o . --force")...).stderr, "not a plain file")
	if u.read("shop.json") != first {
		t.Error("a refused snapshot changed the file")
	}
	u.run(0, words("snapshot -o shop.json --force")...)
	contains(t, u.read("shop.json"), "nickname")
	if left, _ := os.ReadDir(u.dir); len(left) != 1 {
		t.Errorf("the folder has %v", left)
	}

	contains(t, u.run(0, words("snapshot --label v1")...).stdout, "v1")
	contains(t, u.run(3, words("snapshot --label v1 -o v1.json")...).stderr, "exists already", "--force")
	if _, err := os.Stat(filepath.Join(u.dir, "v1.json")); err == nil {
		t.Error("a refused snapshot wrote its file")
	}
	u.run(0, words("snapshot --label v1 --force")...)
	for _, label := range []string{"live", "a/b", "a\nb", " a", strings.Repeat("a", 101)} {
		contains(t, u.run(3, "snapshot", "--label", label).stderr, "label")
	}
	contains(t, u.on(link.Sub.DSN("app"), link.Pub.DSN("app")).run(0, "snapshot").stdout, "swapped")
}

func TestDiff(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	u := dbaOf(t, link, "app")
	u.run(0, words("snapshot --label before -o before.json")...)
	link.Pub.Exec(t, addNickname)
	u.run(0, words("snapshot --label after -o after.json")...)

	changes := func(u *dba, code int, from, to string, findings ...string) {
		t.Helper()
		doc := u.finds(code, words("diff "+from+" "+to), findings...)
		if len(doc.Changes) != 2 || len(doc.Changes[0].Changes) != 1 || len(doc.Changes[1].Changes) != 0 {
			t.Fatalf("diff %s %s: got %+v", from, to, doc.Changes)
		}
		contains(t, doc.Changes[0].Changes[0].Line, "nickname")
	}
	for _, old := range words("before before.json") {
		changes(u, 1, old, "", missingNickname)
		for _, recent := range words("live after after.json") {
			changes(u, 1, old, recent, missingNickname)
			changes(u, 0, recent, old)
			if recent != "live" {
				changes(u.offline(), 1, old, recent, missingNickname)
			}
		}
		u.offline().finds(0, words("diff "+old+" "+old))
	}
	u.finds(1, words("diff live"), missingNickname)
	u.offline().finds(0, words("diff before after --exclude orders"))
	contains(t, u.on(link.Pub.DSN("app"), u.nowhere()).run(3, "diff", "before.json").stderr, "the subscriber could not be read")

	// The label is found under another name or address for the same databases, and only for those.
	other := pgtest.NewLink(t, shop)
	u.write("c.yaml", "links:\n"+entry("shop", link.Pub.DSN("monitor"), link.Sub.DSN("monitor")))
	u.offline().finds(1, words("diff before --config c.yaml"), missingNickname)
	u.on(link.Pub.Pgbouncer(t, "app"), link.Sub.DSN("app")).finds(1, words("diff before"), missingNickname)
	contains(t, u.on(other.Pub.DSN("app"), other.Sub.DSN("app")).run(3, "diff", "before").stderr, "not found")
}

func TestDiffAgainstSomeoneElsesSubscriber(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	link.Pub.Exec(t, addNickname)
	link.Sub.Exec(t, "ALTER TABLE orders ADD CHECK (total < 100)")
	want := fmt.Sprint(len(dbaOf(t, link, "app").json(1, "check").Findings), " halts halts")
	theirs := newDBA(t).run(0, "snapshot", "--subscriber", link.Sub.DSN("app"), "-o", "-").stdout
	u := newDBA(t).on(link.Pub.DSN("app"), "")
	u.run(0, words("snapshot -o ours.json")...)

	wide := []byte{0xff, 0xfe} // as PowerShell redirects it
	for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(theirs, "\n", "\r\n"))) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, text := range []string{string(wide), "\ufeff" + theirs, theirs} {
		u.write("theirs.json", text)
		for _, doc := range []document{u.json(1, words("diff theirs.json")...), u.offline().json(1, words("diff ours.json theirs.json")...)} {
			if got := fmt.Sprint(len(doc.Findings), " ", doc.Findings[0].Impact, " ", doc.Findings[1].Impact); got != want {
				t.Errorf("got %+v", doc.Findings)
			}
		}
	}
	// No home, as in a container.
	u.offline().with("HOME=").run(1, words("diff ours.json theirs.json")...)
	u.offline().finds(3, words("diff theirs.json"), "unreachable publisher")

	for text, why := range map[string]string{
		"":                     "not a snapshot file",
		"id,name\n1,a":         "not a snapshot file",
		"CREATE TABLE t ();":   "a dump of one side",
		theirs[:len(theirs)/2]: "unexpected end",
		strings.Replace(theirs, `"version":1,`, `"version":2,`, 1): "format version 2",
	} {
		u.write("bad.json", text)
		contains(t, u.offline().run(3, words("diff bad.json")...).stderr, "bad.json", why)
	}
}

func TestHistory(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	u := dbaOf(t, link, "app")
	contains(t, u.run(0, "history").stdout, "No snapshots")
	u.run(0, words("snapshot --label before")...)
	d := u.watch()
	link.Pub.Exec(t, addNickname)
	pgtest.Eventually(t, "the change in the history", func() bool { return strings.Contains(u.run(0, "history").stdout, "nickname") })
	d.stop()

	for _, u := range []*dba{u, u.offline()} {
		entries := u.json(0, "history").Entries
		if len(entries) != 3 || entries[0].Side != "publisher" || len(entries[0].Changes) != 1 || entries[1].Label != "before" {
			t.Errorf("got %+v", entries)
		}
	}
	for flags, want := range map[string]int{"--limit 1": 1, "--since 1h": 3, "--since 1ms": 0, "--exclude orders": 2} {
		if entries := u.json(0, words("history "+flags)...).Entries; len(entries) != want {
			t.Errorf("%s: got %+v", flags, entries)
		}
	}
	contains(t, u.on(u.nowhere(), u.nowhere()).run(0, "history").stdout, "No snapshots")
}
