package main

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

// fleet is two links, and a state that daemons can share.
type fleet struct {
	*dba
	state *pgtest.DB
	slack fakeSlack
	links map[string]*pgtest.Link
}

func newFleet(t *testing.T, state *pgtest.DB) fleet {
	f := fleet{state: state, slack: newSlack(t), links: map[string]*pgtest.Link{"east": pgtest.NewLink(t, shop), "west": pgtest.NewLink(t, shop)}}
	f.dba = newDBA(t).with(f.slack.webhook(), "SCHEMALAG_STATE_DSN="+state.DSN("postgres"))
	return f
}

func (f fleet) configure(file string, pairs ...string) {
	var text strings.Builder
	for _, name := range pairs {
		text.WriteString(entry(name, f.links[name].Pub.DSN("app"), f.links[name].Sub.DSN("app")))
	}
	f.write(file, "links:\n"+text.String())
}

// awaitShares waits until the running daemons have so many pairs, in order of size.
func (f fleet) awaitShares(want ...int) {
	f.t.Helper()
	pgtest.Eventually(f.t, "the pairs to be divided", func() bool {
		var got []int
		for _, d := range f.division() {
			got = append(got, len(d.Pairs))
		}
		slices.Sort(got)
		return slices.Equal(got, want)
	})
}

func (f fleet) awaitQueued(text string, want bool) {
	f.t.Helper()
	pgtest.Eventually(f.t, "the outbox", func() bool {
		return strings.Contains(f.state.Value(f.t, "SELECT body FROM schemalag.outbox"), text) == want
	})
}

// nextAlert wants the next alert of a halt to be about the column. As messages
// arrive in order, that also shows that none before it was repeated.
func (f fleet) nextAlert(column string) {
	f.t.Helper()
	post := f.slack.next()
	for !strings.Contains(post.Text, "will halt") {
		post = f.slack.next()
	}
	contains(f.t, post.Text, column)
}

func (f fleet) drift(pair, column string) {
	f.links[pair].Pub.Exec(f.t, "ALTER TABLE orders ADD COLUMN "+column+" text")
}

func TestAKilledDaemonLosesNoAlert(t *testing.T) {
	t.Parallel()
	f := newFleet(t, pgtest.Subscriber(t).NewDB(t))
	f.configure("c.yaml", "east", "west")
	first := f.start("--config", "c.yaml")
	first.logs("delivering for all daemons")
	second := f.watch("--config", "c.yaml")
	f.awaitShares(1, 1)
	shares := f.division()
	firsts, seconds := shares[0].Pairs[0], shares[1].Pairs[0]
	first.logs(`"gave up a pair" pair=` + seconds)

	// One alert is the sender's own, and the other daemon queues the next.
	f.slack.SetDown(true)
	f.drift(firsts, "queued_by_first")
	f.awaitQueued("queued_by_first", true)
	first.logs("not delivered yet")
	f.drift(seconds, "queued_by_second")
	f.awaitQueued("queued_by_second", true)
	lacks(t, second.log.String(), "not delivered yet")
	first.end(syscall.SIGKILL)

	second.logs("not delivered yet")
	f.slack.SetDown(false)
	f.drift(firsts, "after_the_kill")
	for _, column := range words("queued_by_first queued_by_second after_the_kill") {
		f.nextAlert(column)
	}
	f.awaitShares(2)
	second.stop()
}

func TestAFrozenDaemonIsReplacedAndComesBack(t *testing.T) {
	t.Parallel()
	f := newFleet(t, pgtest.Start(t, nil).NewDB(t)) // it may freeze in a transaction
	f.configure("c.yaml", "east", "west")
	first := f.start("--config", "c.yaml")
	first.logsTimes(2, "checked")
	first.signal(syscall.SIGSTOP)
	f.start("--config", "c.yaml")
	f.drift("west", "while_frozen")
	f.nextAlert("while_frozen")

	first.signal(syscall.SIGCONT)
	first.logs("lost the locks")
	f.awaitShares(1, 1)
	f.drift("east", "after_the_thaw")
	f.nextAlert("after_the_thaw")
}

func TestDaemonsOutlastTheStateServerAndRollingConfigs(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t, nil)
	state := server.NewDB(t)
	f := newFleet(t, state)
	f.configure("old.yaml", "east", "west")
	f.configure("new.yaml", "east")
	old := f.start("--config", "old.yaml")
	f.drift("west", "standing")
	f.nextAlert("standing")
	f.awaitQueued("standing", false)
	updated := f.watch("--config", "new.yaml")

	if err := server.Shutdown(t.Context()); err != nil {
		t.Fatal(err)
	}
	old.logs("lost the locks")
	updated.logs("lost the locks")
	f.drift("east", "meanwhile")
	if err := server.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	f.nextAlert("meanwhile")

	open := func() string {
		return state.Value(t, "SELECT string_agg(DISTINCT pair, ' ' ORDER BY pair) FROM schemalag.incidents WHERE ended_at IS NULL")
	}
	contains(t, open(), "east west")
	f.configure("old.yaml", "east")
	state.Exec(t, "INSERT INTO schemalag.wal_samples VALUES ('east', 'sub', 1, 0, 0)")
	old.signal(syscall.SIGHUP)
	old.logs(`"pruned old history" wal_samples=1`)
	pgtest.Eventually(t, "the removed pair's incident to be dropped", func() bool { return open() == "east" })
}
