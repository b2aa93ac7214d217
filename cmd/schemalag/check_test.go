package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestCheckInEveryFormat(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	u := dbaOf(t, link, "app")
	formats := func(u *dba, code int, verdict diff.Impact, answer string) {
		t.Helper()
		for format, start := range map[string]string{
			"text": "", "markdown": "#", "nagios": "SCHEMALAG " + []string{"OK", "WARNING", "CRITICAL", "UNKNOWN"}[code],
		} {
			r := u.run(code, "check", "--format", format)
			if first, _, _ := strings.Cut(r.stdout, "\n"); !strings.HasPrefix(first, start) || !strings.Contains(first, answer) || r.stderr != "" {
				t.Errorf("%s: want %q in the first line, got %s", format, answer, r)
			}
		}
		if doc := u.json(code, "check"); doc.Version != 1 || doc.Verdict != verdict || !strings.Contains(doc.Headline, answer) {
			t.Errorf("got %+v", doc)
		}
	}
	formats(u, 0, diff.Compatible, "is compatible")
	formats(u.on(link.Pub.DSN("app"), u.nowhere()), 3, diff.Open, "could not be checked: the subscriber could not be read")

	if _, err := os.Stat(u.stateDir()); err == nil {
		t.Error("a check that found no trouble created state")
	}

	link.Pub.Exec(t, addNickname)
	formats(u, 1, diff.Halts, "will halt on the next write")
	contains(t, u.run(1, "check").stdout, "HALTS", "ALTER TABLE public.orders ADD COLUMN nickname text;", "2 tables checked")

	link.Sub.Exec(t, "ALTER SUBSCRIPTION "+link.Name+" DISABLE")
	formats(u, 2, diff.Halts, "is halted")
}

func TestCheckThroughPgbouncer(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	link.Pub.Exec(t, addNickname)
	link.Sub.Exec(t, "ALTER TABLE orders ADD CHECK (total < 100)")
	direct := dbaOf(t, link, "app").json(1, "check")
	pooled := newDBA(t).json(1, "check", "--publisher", link.Pub.Pgbouncer(t, "app"), "--subscriber", link.Sub.Pgbouncer(t, "app"))
	if len(direct.Findings) != 2 || len(pooled.Findings) != 2 {
		t.Fatalf("direct %+v\npooled %+v", direct, pooled)
	}
	for i, f := range direct.Findings {
		if got := pooled.Findings[i]; got.ID != f.ID || got.Message != f.Message {
			t.Errorf("direct %+v\npooled %+v", f, got)
		}
	}
}

func TestCheckWithPatterns(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	link.Pub.Exec(t, addNickname)
	u := dbaOf(t, link, "app")
	u.finds(1, words("check --include PUBLIC.ord*"), missingNickname)
	u.finds(0, words("check --include customers"))
	u.finds(0, words("check --exclude orders"))
	u.finds(3, words("check --exclude orders --exclude customers"), "nothing-checked "+link.Name)
	contains(t, u.run(0, words("check --include customers --include ordrs")...).stdout, "ordrs matches no table")
}

func TestCheckWithoutALink(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	pub, sub, u := link.Pub.DSN("app"), link.Sub.DSN("app"), newDBA(t)
	for _, c := range []struct{ publisher, subscriber, says string }{
		{sub, pub, "the publisher and the subscriber are swapped"},
		{pub, pub, "are the same database"},
		{sub, sub, "are the same database"},
		{pub, link.Sub.Server.DSN("postgres", "app"), "no subscription joins"},
		{link.Pub.Server.DSN("postgres", "app"), sub, "whose slots and publications are not there"},
		{u.nowhere(), sub, "the publisher could not be read"},
		{pub, link.Sub.Server.DSN("none", "app"), `database "none" does not exist`},
	} {
		out := u.on(c.publisher, c.subscriber).run(3, "check").stdout
		contains(t, out, "could not be checked", c.says)
		lacks(t, out, "compatible")
	}
	contains(t, u.on(pub, sub).run(3, "check", "--subscription", "other").stdout, "No subscription found by the name other", link.Name)
}

func TestCheckPlannedLink(t *testing.T) {
	t.Parallel()
	pub, sub := pgtest.Publisher(t).NewDB(t), pgtest.Subscriber(t).NewDB(t)
	pub.Exec(t, shop+addNickname+"CREATE PUBLICATION sales FOR TABLE orders; CREATE PUBLICATION people FOR TABLE customers")
	sub.Exec(t, shop)
	u := newDBA(t).on(pub.DSN("app"), sub.DSN("app"))
	contains(t, u.run(3, "check").stdout, "--publication")
	if doc := u.finds(1, words("check --publication sales --publication people"), missingNickname); !doc.Links[0].Planned || doc.Links[0].Tables != 2 {
		t.Errorf("got %+v", doc.Links)
	}
	u.finds(0, words("check --publication people"))
	u.finds(3, words("check --publication none"), "missing-publication \"none\"")
}

func TestCheckManyLinks(t *testing.T) {
	t.Parallel()
	pub, sub := pgtest.Publisher(t).NewDB(t), pgtest.Subscriber(t).NewDB(t)
	pub.Exec(t, shop+addNickname+"CREATE PUBLICATION sales FOR TABLE orders; CREATE PUBLICATION people FOR TABLE customers")
	sub.Exec(t, shop)
	sales := pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{Publications: "sales"})
	people := pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{Publications: "people"})
	other, u := pgtest.NewLink(t, shop), newDBA(t)
	u.write("many.yaml", "links:\n"+entry("shop", pub.DSN("app"), sub.DSN("app"))+
		entry("other", other.Pub.DSN("app"), other.Sub.DSN("app"))+entry("gone", u.nowhere(), sub.DSN("app")))
	u = u.with("SCHEMALAG_CONFIG=many.yaml")

	doc := u.finds(1, words("check"), missingNickname, "unreachable publisher")
	want := fmt.Sprintf("[{%s shop 1 false true} {gone gone 0 false false} {%s shop 1 false true} {%s other 2 false true}]", sales.Name, people.Name, other.Name)
	if got := fmt.Sprint(doc.Links); got != want {
		t.Errorf("got links %s, want %s", got, want)
	}
	u.finds(3, words("check --link other --link gone"), "unreachable publisher")
	u.finds(0, words("check --link shop --subscription "+people.Name))
	contains(t, u.run(3, words("check --link shpo")...).stderr, "shpo")
	contains(t, u.run(3, words("snapshot --out all.json")...).stderr, "--link")
}

func TestCheckDoesNotWaitForLocks(t *testing.T) {
	t.Parallel()
	link := linkFrom(t, pgtest.Start(t, nil))
	link.Pub.Exec(t, "ALTER TABLE customers ADD COLUMN email text")
	link.Sub.Exec(t, "ALTER TABLE orders ADD CHECK (total < 100)")
	sides := []*pgtest.DB{link.Pub, link.Sub}
	for _, db := range sides {
		// The server now logs every wait of a millisecond.
		db.Exec(t, fmt.Sprintf("ALTER DATABASE %s SET log_lock_waits = on; ALTER DATABASE %[1]s SET deadlock_timeout = 1", db.Name))
		if _, err := db.Connect(t, "postgres").Exec(t.Context(), "BEGIN; LOCK orders"); err != nil {
			t.Fatal(err)
		}
	}
	u := dbaOf(t, link, "app")
	u.finds(1, words("check"), "missing-column public.customers.email", "table-locked public.orders.total")
	contains(t, u.run(0, "snapshot").stdout, "were locked")
	for _, db := range sides {
		if db.Try("SET lock_timeout = 500; TABLE orders") == nil {
			t.Fatal("the table is not locked")
		}
		log, err := os.ReadFile(db.Server.LogPath())
		if err != nil {
			t.Fatal(err)
		}
		contains(t, string(log), "postgres@"+db.Name+" LOG:  process")
		lacks(t, string(log), "app@"+db.Name+" LOG:  process", "app@"+db.Name+" ERROR")
	}
}

// hostile would be markup to SQL, a terminal, Markdown, HTML, Nagios and Slack.
const hostile = "x\"; DROP TABLE customers; --\n\x1b[2J|<!channel>`<b>\u202e"

var addHostile = `ALTER TABLE orders ADD COLUMN "` + strings.ReplaceAll(hostile, `"`, `""`) + `" text`

func TestCheckKeepsNamesText(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	u := dbaOf(t, link, "app")
	u.run(0, words("snapshot --label before")...)
	link.Pub.Exec(t, addHostile)
	u.run(0, words("snapshot --label after")...)
	for _, format := range words("text json markdown nagios") {
		for command, code := range map[string]int{"check": 1, "diff before": 1, "history": 0} {
			out := u.run(code, words(command+" --format "+format)...).stdout
			contains(t, out, "DROP TABLE customers")
			lacks(t, out, "\x1b", "\u202e", "; --\n")
			if format == "nagios" && strings.Count(out, "|") != 1 {
				t.Errorf("Nagios would misread:\n%s", out)
			}
		}
	}
	f := u.json(1, "check").Findings[0]
	if f.Object.Column != hostile {
		t.Errorf("got the column %q", f.Object.Column)
	}
	_, step, _ := strings.Cut(u.run(1, "check").stdout, "1. subscriber")
	step, _, _ = strings.Cut(step, "\n")
	link.Sub.Exec(t, step)
	u.finds(0, words("check"))
}
