package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func makeSlot(link *pgtest.Link) string {
	return fmt.Sprintf("pg_create_logical_replication_slot('%s', 'pgoutput')", link.Name)
}

// until returns the posts up to the first that has the text.
func (s fakeSlack) until(text string) (posts string) {
	s.t.Helper()
	for !strings.Contains(posts, text) {
		posts += s.next().Text
	}
	return posts
}

func TestSlotMadeAnewLosesChanges(t *testing.T) {
	t.Parallel()
	t.Run("after a while", func(t *testing.T) {
		t.Parallel()
		link, slack := pgtest.NewLink(t, shop), newSlack(t)
		u := dbaOf(t, link, "app").with(slack.webhook())
		d := u.watch()
		dropSlot(t, link, "")
		slack.next("is halted", "missing-slot")
		d.stop()
		link.Pub.Exec(t, "INSERT INTO orders VALUES (1, 1); SELECT "+makeSlot(link))
		u.watch()
		contains(t, slack.next().Text+slack.next().Text, unproven, "lost-changes", "was made anew")
		u.finds(2, checkWords, "lost-changes "+link.Name)
	})
	t.Run("between two readings", func(t *testing.T) {
		t.Parallel()
		link, slack := linkFrom(t, pgtest.Start(t, nil)), newSlack(t)
		link.Pub.Exec(t, strings.Repeat("INSERT INTO orders SELECT count(*), 1 FROM orders;", 20))
		pgtest.Eventually(t, "the slot's count", func() bool { return link.Pub.Value(t, "SELECT total_txns >= 20 FROM pg_stat_replication_slots") == "t" })
		d := dbaOf(t, link, "app").with(slack.webhook()).watch()
		d.signal(syscall.SIGSTOP)
		dropSlot(t, link, "SELECT "+makeSlot(link))
		d.signal(syscall.SIGCONT)
		slack.until("lost-changes")
	})
}

func TestRestartsLoseNothing(t *testing.T) {
	t.Parallel()
	publisher, subscriber := pgtest.Start(t, map[string]string{"restore_command": "false"}), pgtest.Start(t, nil)
	link, slack := linkOf(t, publisher, subscriber), newSlack(t)
	d := dbaOf(t, link, "monitor").with(slack.webhook()).watch("--log-level", "debug")
	restart := func(server *pgtest.Server) {
		if err := server.Restart(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	for _, event := range []func(){
		func() { link.Pub.Exec(t, "SELECT pg_stat_reset_replication_slot('"+link.Name+"')") },
		func() { restart(publisher) },
		func() { restart(subscriber) },
		func() { // a promotion that the slot survives
			link.Pub.Exec(t, "COPY (SELECT WHERE false) TO '"+link.Pub.Value(t, "SHOW data_directory")+"/recovery.signal'")
			restart(publisher)
			pgtest.Eventually(t, "the promotion", func() bool { return link.Pub.Value(t, "SELECT pg_is_in_recovery()") == "f" })
		},
	} {
		link.Pub.Exec(t, "INSERT INTO orders SELECT count(*), 1 FROM orders")
		link.Settle(t)
		before := d.count("took snapshots")
		link.Sub.Exec(t, "COMMENT ON TABLE orders IS '"+fmt.Sprint(before)+"'")
		d.logsTimes(before+1, "took snapshots")
		event()
	}
	contains(t, link.Pub.Value(t, "SELECT pg_walfile_name(pg_current_wal_lsn())")[:8], "00000002")
	link.Settle(t)
	link.Pub.Exec(t, addNickname)
	// A restart that takes long is rightly reported, as a side that could not be read.
	lacks(t, slack.until("nickname"), "lost-changes", "is halted")
}

// standbyOf replaces a server's data with a base backup that follows the primary.
func standbyOf(t *testing.T, primary *pgtest.Server) *pgtest.Server {
	t.Helper()
	standby := pgtest.Start(t, nil)
	data := (&pgtest.DB{Server: standby, Name: "postgres"}).Value(t, "SHOW data_directory")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	info, err := os.Stat(data)
	must(err)
	must(standby.Shutdown(t.Context()))
	must(os.RemoveAll(data))
	backup := exec.CommandContext(t.Context(), primary.Tool("pg_basebackup"),
		"--pgdata", data, "--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--dbname", primary.DSN("postgres", "postgres"))
	backup.Env = primary.Env()
	if out, err := backup.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	owner := info.Sys().(*syscall.Stat_t)
	must(filepath.WalkDir(data, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, int(owner.Uid), int(owner.Gid))
	}))
	must(standby.Restart(t.Context()))
	return standby
}

func TestFailoverLosesChanges(t *testing.T) {
	t.Parallel()
	for name, behind := range map[string]bool{"slot made anew": false, "standby was behind": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			primary := pgtest.Start(t, nil)
			link, slack := linkFrom(t, primary), newSlack(t)
			next := &pgtest.DB{Server: standbyOf(t, primary), Name: link.Pub.Name}
			either := fmt.Sprintf("host=%s,%s dbname=%s target_session_attrs=read-write user=",
				filepath.Dir(primary.Socket()), filepath.Dir(next.Server.Socket()), next.Name)
			link.Sub.Exec(t, fmt.Sprintf("ALTER SUBSCRIPTION %s CONNECTION '%spostgres'", link.Name, either))
			link.Settle(t)
			u := newDBA(t).on(either+"monitor", link.Sub.DSN("monitor")).with(slack.webhook())
			u.watch()
			if behind {
				// The slot is there before the daemon can miss it, so only the positions show the loss.
				next.Exec(t, "SELECT pg_promote(); SELECT "+makeSlot(link))
				link.Pub.Exec(t, "SELECT pg_switch_wal(); INSERT INTO orders VALUES (1, 1)")
				link.Settle(t)
			}
			if err := primary.Shutdown(t.Context()); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = primary.Restart(context.Background()) }) // for its own clean-up
			says := "applied more than the publisher's log holds"
			if !behind {
				next.Exec(t, "SELECT pg_promote()")
				slack.until("missing-slot")
				next.Exec(t, "INSERT INTO orders VALUES (1, 1); SELECT "+makeSlot(link))
				says = "was made anew"
			}
			contains(t, slack.until("lost-changes"), "has silently diverged", says)
			u.finds(2, checkWords, "lost-changes "+link.Name)
		})
	}
}
