package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/slackmock"
)

func TestBotKeepsAThreadAcrossRestarts(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop), newSlack(t)
	u := dbaOf(t, link, "monitor").with("SCHEMALAG_CONFIG=c.yaml", "SCHEMALAG_SLACK_TOKEN_FILE=token")
	u.write("token", slack.Token()+"\n")
	u.write("c.yaml", fmt.Sprintf("notify: {slack: {channel: %q, api_url: %q}}", slackmock.Channel, slack.APIURL()))
	d := u.watch()
	link.Pub.Exec(t, addNickname)
	root := slack.next("will halt")
	d.stop()

	u.watch().logs("streaming")
	link.Pub.Exec(t, "INSERT INTO orders VALUES (1, 1)")
	slack.next("is halted")
	link.Sub.Exec(t, addNickname)
	pgtest.Eventually(t, "the ending, and the update of the alert", func() bool {
		n := 0
		for _, post := range slack.Posts() {
			if strings.Contains(post.Text, verified) {
				n++
			}
		}
		return n == 2
	})
	updates := 0
	for _, post := range slack.Posts()[1:] {
		if post.Method == slackmock.Update && post.TS == root.TS {
			updates++
		} else if post.ThreadTS != root.TS {
			t.Errorf("outside the thread: %+v", post)
		}
	}
	if updates == 0 {
		t.Error("the alert was not updated")
	}
}

func TestAlertsOutlastOutagesAndRestarts(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			link, slack := pgtest.NewLink(t, shop), newSlack(t)
			u := dbaOf(t, link, "monitor").with(slack.webhook())
			slack.SetDown(true)
			d := u.watch()
			d.logs("streaming")
			link.Pub.Exec(t, addNickname)
			d.logs("not delivered yet")
			d.end(sig)
			awaitGone(t, link.Pub)

			// While it is away, one drift is repaired and another begins.
			link.Sub.Exec(t, addNickname)
			link.Pub.Exec(t, "ALTER TABLE customers ADD COLUMN email text")
			slack.SetDown(false)
			slack.RateLimit(2, time.Second)
			d = u.watch()
			slack.next("will halt", "nickname")
			slack.next("will halt", "email")
			slack.next(unproven, "nickname")
			// Messages are recorded in turn, so the fourth comes after the three.
			slack.SetDown(true)
			link.Sub.Exec(t, "ALTER TABLE customers ADD COLUMN email text")
			d.logs(`not delivered yet" notifier=slack kind=repaired`)
			d.end(sig)
			awaitGone(t, link.Pub)

			slack.SetDown(false)
			u.watch()
			slack.next(unproven, "email")
			slack.nothingElse(link)
		})
	}
}

func TestFailingStateIsLoggedOnceAndTriedAgain(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop), newSlack(t)
	u := dbaOf(t, link, "app").with(slack.webhook())
	d := u.watch()
	pgtest.Eventually(t, "the first snapshots", func() bool { return len(u.json(0, "history").Entries) == 2 })
	db := u.openState()
	each := func(statement string) {
		t.Helper()
		for _, table := range words("snapshots incidents") {
			if _, err := db.ExecContext(t.Context(), strings.ReplaceAll(statement, "#", table)); err != nil {
				t.Fatal(err)
			}
		}
	}
	each("CREATE TRIGGER full_# BEFORE INSERT ON # BEGIN SELECT RAISE(ABORT, 'the disk is full'); END")
	link.Pub.Exec(t, addNickname)
	d.logsTimes(2, "the disk is full")
	link.Pub.Exec(t, "ALTER TABLE orders ADD COLUMN note text")
	d.logs("findings=2")
	each("DROP TRIGGER full_#")

	contains(t, slack.next("will halt").Text+slack.next("will halt").Text, "nickname", "note")
	d.logsTimes(2, "can be used again")
	contains(t, u.run(0, "history").stdout, "nickname", "note")
	if n := d.count("level=ERROR"); n != 2 {
		t.Errorf("%d errors, want one for the incidents and one for the history", n)
	}
}
