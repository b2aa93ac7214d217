package main

import (
	"encoding/json"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/report"
)

// division returns the running daemons, oldest first.
func (u *dba) division() []report.StateDaemon {
	u.t.Helper()
	var doc struct{ Daemons []report.StateDaemon }
	if r := u.run(0, "state", "show", "--format", "json"); json.Unmarshal([]byte(r.stdout), &doc) != nil {
		u.t.Fatal(r)
	}
	return doc.Daemons
}

func TestStateMovesToPostgresAndBack(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop), newSlack(t)
	database := pgtest.Subscriber(t).NewDB(t, "OWNER app").DSN("app") + "&password=s3cret"
	local := dbaOf(t, link, "app").with(slack.webhook())
	shared := local.with("SCHEMALAG_STATE_DSN=" + database)
	contains(t, shared.run(0, "state").stdout, "There is no state in ")
	contains(t, shared.run(3, "snapshot", "--label", "v0", "--state-dsn", link.Pub.DSN("postgres")).stderr, `the publication "pub" would send its tables`)

	local.run(0, "snapshot", "--label", "v1")
	slack.SetDown(true)
	d := local.watch()
	link.Pub.Exec(t, addNickname)
	d.logs("not delivered yet")
	contains(t, local.run(3, "state", "move", "--to", database).stderr, "a schemalag watch is running", "Stop it first")
	d.stop()
	moved := shared.run(0, "state", "move", "--from", local.stateDir())
	contains(t, moved.stdout, "the counts agree")
	contains(t, local.run(3, "state", "move", "--to", database).stderr, "has state already")

	slack.SetDown(false)
	d = shared.watch()
	slack.next("will halt", "nickname")
	d.logs("the state is on a server that is watched")
	contains(t, shared.run(3, "state", "move", "--to", "back").stderr, "a schemalag watch is running")
	contains(t, shared.try("diff", "v1", "live").stdout, "nickname")
	shared.run(0, "ack", "--all", "--reason", "made in PostgreSQL")
	d.stop()
	lacks(t, moved.String()+d.log.String(), "s3cret")

	pgtest.Eventually(t, "its session to end", func() bool { return len(shared.division()) == 0 })
	shared.run(0, "state", "move", "--to", "back")
	contains(t, local.run(0, "ack", "--state-dir", "back").stdout, "made in PostgreSQL")
	lacks(t, local.run(0, "ack").stdout, "made in PostgreSQL")
}
