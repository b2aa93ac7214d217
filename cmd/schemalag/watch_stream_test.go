package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

const ourSlots = "SELECT count(*) FROM pg_replication_slots WHERE database = current_database() AND slot_name LIKE 'schemalag%'"

// awaitGone waits until the database has no slot and no session of the daemon's.
func awaitGone(t *testing.T, db *pgtest.DB) {
	t.Helper()
	pgtest.Eventually(t, "the daemon's slots and sessions to go", func() bool {
		return db.Value(t, "SELECT ("+ourSlots+") + count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'schemalag%'") == "0"
	})
}

func TestWriteReproducesDrift(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop), newSlack(t)
	u := newDBA(t).with(slack.webhook())
	u.write("c.yaml", "links:\n"+entry("shop", link.Pub.DSN("monitor"), link.Sub.DSN("app")))
	// A label stores the same databases under another name.
	byDSN := u.on(link.Pub.DSN("app"), link.Sub.DSN("app"))
	byDSN.run(0, words("snapshot --label before")...)
	u.watch("--config", "c.yaml").logs("streaming")
	link.Pub.Exec(t, addNickname)
	slack.next("will halt")

	xid := link.Pub.Value(t, "INSERT INTO orders VALUES (1, 1) RETURNING xmin")
	post := slack.next(link.Name + " is halted on public.orders.nickname")
	// The alert may rest on the backlog, which these commands have no right to read.
	state := u.openState()
	pgtest.Eventually(t, "the stream's sighting to be stored", func() (stored bool) {
		const query = `SELECT EXISTS (SELECT 1 FROM memories WHERE CAST(body AS TEXT) LIKE '%nickname%')`
		return state.QueryRowContext(t.Context(), query).Scan(&stored) == nil && stored
	})
	for _, command := range []string{"check", "diff before"} {
		tx := byDSN.finds(2, words(command), missingNickname).Findings[0].Transaction
		contains(t, post.Text, fmt.Sprintf("%s, at LSN %s", xid, tx.LSN), tx.CommittedAt.Format("2006-01-02 15:04:05"))
	}

	link.Sub.Exec(t, addNickname)
	slack.next(unproven)
	byDSN.finds(0, words("check"))
	slack.nothingElse(link)
}

func TestStreamShowsWhatCameAndWent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ change, finding, repair, tidy string }{
		"column": {
			addNickname + "INSERT INTO orders VALUES (1, 1); ALTER TABLE orders DROP COLUMN nickname;", missingNickname,
			"ALTER TABLE public.orders ADD COLUMN nickname text;", "ALTER TABLE orders DROP COLUMN nickname",
		},
		"table": {
			"CREATE TABLE scratch (n varchar(9)); INSERT INTO scratch VALUES ('a'); DROP TABLE scratch;", "missing-table public.scratch",
			"CREATE TABLE public.scratch (n character varying(9));", "DROP TABLE scratch",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			link, slack := pgtest.NewLink(t, shop), newSlack(t)
			u := dbaOf(t, link, "monitor").with(slack.webhook())
			d := u.watch()
			d.logs("streaming")
			link.Pub.Exec(t, "BEGIN;"+c.change+"COMMIT")
			slack.next("is halted on "+words(c.finding)[1], "at LSN", c.repair)
			d.stop()

			u.finds(2, words("check"), c.finding)
			u.watch().logs("verdict=halts")
			link.Sub.Exec(t, c.repair)
			slack.next(unproven)
			link.Settle(t)
			if name == "table" { // the publisher has none to read back from
				slack.next("Resolved", "public.scratch")
			}
			link.Sub.Exec(t, c.tidy)
			slack.nothingElse(link)
		})
	}
}

func TestSkipEndsWhatCameAndWent(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop), newSlack(t)
	u := dbaOf(t, link, "monitor").with(slack.webhook())
	u.watch().logs("streaming")
	link.Pub.Exec(t, "BEGIN;"+addNickname+"INSERT INTO orders VALUES (1, 1); ALTER TABLE orders DROP COLUMN nickname; COMMIT")
	slack.next("is halted")

	// Every version can advance the origin, which no catalog shows.
	past := link.Pub.Value(t, "SELECT pg_current_wal_insert_lsn()")
	pgtest.Eventually(t, "the origin to be free", func() bool {
		return link.Sub.Try(fmt.Sprintf("SELECT pg_replication_origin_advance('pg_' || oid, '%s') FROM pg_subscription WHERE subname = '%s'", past, link.Name)) == nil
	})
	link.Pub.Exec(t, "INSERT INTO orders VALUES (2, 1)")
	slack.until("lost changes to public.orders.nickname")
	u.finds(0, words("check"))
}

func TestStopKeepsWhatTheStreamSaw(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop), newSlack(t)
	u := dbaOf(t, link, "monitor").with(slack.webhook())
	d := u.watch()
	d.logs("streaming")
	// With the subscriber away, nothing can be judged.
	admit := func(allow bool) {
		link.Sub.Exec(t, fmt.Sprintf(`\c postgres
			ALTER DATABASE %s CONNECTION LIMIT %d;
			SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '%[1]s' AND usename = 'monitor'`,
			link.Sub.Name, map[bool]int{true: -1}[allow]))
	}
	admit(false)
	link.Pub.Exec(t, "BEGIN;"+addNickname+"INSERT INTO orders VALUES (1, 1); ALTER TABLE orders DROP COLUMN nickname; COMMIT")
	slack.next("the subscriber could not be read")
	d.stop()
	admit(true)
	u.watch()
	contains(t, slack.next().Text+slack.next().Text, "is halted on public.orders.nickname", "can be checked again")
}

func TestStreamModes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ mode, role, logs, slots string }{
		{"auto", "monitor", "costs the publisher a temporary slot", "1"},
		{"on", "monitor", "costs the publisher a temporary slot", "1"},
		{"auto", "app", "not streaming, so only the catalogs are watched", "0"},
		{"off", "monitor", "the stream is off", "0"},
		{"off", "app", "the stream is off", "0"},
	} {
		t.Run(c.mode+"-"+c.role, func(t *testing.T) {
			t.Parallel()
			link, slack := pgtest.NewLink(t, shop), newSlack(t)
			dbaOf(t, link, c.role).with(slack.webhook()).watch("--stream", c.mode).logs(c.logs)
			slack.nothingElse(link)
			// There are two for a moment while it changes slots.
			pgtest.Eventually(t, c.slots+" slots", func() bool { return link.Pub.Value(t, ourSlots) == c.slots })
		})
	}
}

func TestRequiredStreamIsRefused(t *testing.T) {
	t.Parallel()
	link, slack := linkFrom(t, pgtest.Start(t, nil)), newSlack(t)
	u := dbaOf(t, link, "app").with(slack.webhook())
	d := u.watch("--stream", "on")
	lacks(t, slack.next("without its stream", "OPEN", "no-stream").Text, "could not be checked")
	d.stop()

	d = u.watch("--stream", "on")
	link.Pub.Exec(t, addNickname)
	slack.next("will halt")
	link.Sub.Exec(t, addNickname)
	slack.next(unproven, "nickname")
	link.Pub.Exec(t, "ALTER ROLE app REPLICATION")
	d.signal(syscall.SIGHUP)
	slack.next("Resolved", "no-stream")
	d.logs("costs the publisher")
}

func TestWatchLetsThePublisherShutDown(t *testing.T) {
	t.Parallel()
	for name, sig := range map[string]syscall.Signal{"fast": syscall.SIGINT, "smart": syscall.SIGTERM} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// No timeout of the server's comes to the rescue.
			server := pgtest.Start(t, map[string]string{"wal_sender_timeout": "0"})
			link, slack := linkFrom(t, server), newSlack(t)
			d := dbaOf(t, link, "monitor").with(slack.webhook()).watch()
			d.logs("streaming")

			lock, _ := os.ReadFile(filepath.Join(link.Pub.Value(t, "SHOW data_directory"), "postmaster.pid"))
			first, _, _ := strings.Cut(string(lock), "\n")
			pid, err := strconv.Atoi(first)
			if err != nil {
				t.Fatal(err)
			}
			if err := syscall.Kill(pid, sig); err != nil {
				t.Fatal(err)
			}
			pgtest.Eventually(t, "the shutdown", func() bool { return !server.Running() })
			slack.next("could not be checked: the publisher could not be read")
			log, _ := os.ReadFile(server.LogPath())
			contains(t, string(log), "received "+name+" shutdown request")
			lacks(t, string(log), "replication timeout", "idle-session timeout")

			if err := server.Restart(t.Context()); err != nil {
				t.Fatal(err)
			}
			slack.next("Resolved", "can be checked again")
			d.logsTimes(2, "costs the publisher")
			link.Pub.Exec(t, "BEGIN;"+addNickname+"INSERT INTO orders VALUES (1, 1); COMMIT")
			for !strings.Contains(slack.next("nickname").Text, "is halted") {
			}
		})
	}
}
