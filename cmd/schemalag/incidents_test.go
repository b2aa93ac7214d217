package main

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/record/recordtest"
)

type listedIncident struct{ ID, State, Status, Finding, Object string }

func (u *dba) incidents(code int, args ...string) []listedIncident {
	u.t.Helper()
	var doc struct{ Incidents []listedIncident }
	r := u.run(code, append(words("incidents --format json"), args...)...)
	if err := json.Unmarshal([]byte(r.stdout), &doc); err != nil {
		u.t.Fatalf("%v: %s", err, r)
	}
	return doc.Incidents
}

func TestIncidentsBadUsage(t *testing.T) {
	t.Parallel()
	u := newDBA(t)
	contains(t, u.run(0, "incidents").stdout, "No incident")
	for line, want := range map[string]string{
		"incidents shwo":                      "shwo",
		"incidents show":                      "no incident is on record",
		"incidents show 3f9c":                 `no incident has the id or object "3f9c"`,
		"incidents contain 3f9c":              "--note",
		"incidents close 3f9c":                "--reason",
		"incidents close --reason x":          "name incidents",
		"incidents close a --all --reason x":  "not both",
		"incidents close --all --reason x":    "no incident that could be closed",
		"incidents --publisher host=" + u.dir: "no subscriber was given",
	} {
		if r := u.run(3, words(line)...); r.stdout != "" {
			t.Errorf("schemalag %s: got %s", line, r)
		} else {
			contains(t, r.stderr, want)
		}
	}
	if _, err := os.Stat(u.stateDir()); err == nil {
		t.Error("state was created")
	}
}

func TestIncidentsWithoutADaemon(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	u := dbaOf(t, link, "monitor")
	offline := u.offline()
	link.Pub.Exec(t, addNickname+"; ALTER TABLE customers ADD email text")
	u.run(1, "check")
	found := offline.incidents(1)
	if len(found) != 2 {
		t.Fatalf("got %+v", found)
	}
	contains(t, offline.run(3, "incidents", "show").stderr, "2 incidents could be meant", found[0].ID, found[1].ID, "(missing-column on public.orders.nickname)")
	contains(t, offline.run(3, "incidents", "close", "", "--reason", "a variable was empty").stderr, "name")
	contains(t, offline.run(0, "incidents", "show", found[0].Finding).stdout, "OPEN: missing-column of "+found[0].Object)
	contains(t, offline.run(1, words("incidents list --format nagios")...).stdout, "SCHEMALAG WARNING - 2 incidents: 2 open | open=2")

	offline.run(0, "incidents", "contain", "--all", "--note", "paused the rollout")
	offline.run(0, "incidents", "close", "public.customers.email", "--reason", "the table is *retired*")
	contains(t, offline.run(3, words("incidents close public.customers.email --reason again")...).stderr, "is closed already")
	contains(t, offline.run(0, words("incidents show public.customers.email --format markdown")...).stdout,
		"# CLOSED_WITHOUT_PROOF", `the table is \*retired\*`, "paused the rollout", "## Part 8: Rerun oracle")
	recordtest.Validate(t, []byte(offline.run(0, words("incidents show public.customers.email --format json")...).stdout))

	link.Sub.Exec(t, addNickname)
	if left := u.incidents(0); len(left) != 1 || left[0].Status != "REPAIRED_UNPROVEN" {
		t.Fatalf("got %+v", left)
	}
	link.Pub.Exec(t, "INSERT INTO orders VALUES (1, 1, 'Ada')")
	link.Settle(t)
	u.run(0, "verify")
	if all := u.incidents(0, "--all"); len(all) != 2 || all[0].State != "closed" || all[1].State != "closed" {
		t.Errorf("got %+v", all)
	}
}

func TestCheckGoesOnWithoutItsState(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	link.Pub.Exec(t, addNickname)
	u := dbaOf(t, link, "app")
	contains(t, u.with("HOME=").run(1, "check").stdout, "will halt", "were not recorded as incidents")
	u.write("file", "")
	contains(t, u.run(1, words("check --state-dir file/state")...).stdout, "will halt")
}

func TestDaemonTellsWhatCommandsDid(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop), newSlack(t)
	u := dbaOf(t, link, "app").with(slack.webhook())
	link.Pub.Exec(t, addNickname)
	u.run(1, "check")
	u.write("links.yaml", "links:\n  - name: shop\n    publisher: "+link.Pub.DSN("app")+"\n    subscriber: "+link.Sub.DSN("app")+"\n")
	u.offline().watch("--config", "links.yaml")
	slack.next("will halt", "public.orders.nickname")

	u.run(0, "incidents", "contain", "public.orders.nickname", "--note", "paused the rollout")
	slack.next("Contained, not repaired", "paused the rollout")
	u.run(0, "incidents", "close", "--all", "--reason", "the table is retired")
	slack.next("Resolved", "without proof", "the table is retired")
	if all := u.offline().incidents(0, "--all"); len(all) != 1 {
		t.Errorf("got %+v", all)
	}
	slack.nothingElse(link)
}
