package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/slackmock"
)

// payments is the worked example of examples/payments on a real link.
type payments struct {
	*dba
	link *pgtest.Link
}

// creatingRole keeps two tests from creating the example's role at once.
var creatingRole sync.Mutex

func example(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", "examples", "payments", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func newPayments(t *testing.T) payments {
	pub, sub := pgtest.Publisher(t).NewDB(t), pgtest.Subscriber(t).NewDB(t)
	func() {
		creatingRole.Lock()
		defer creatingRole.Unlock()
		pub.Exec(t, example(t, "both.sql")+example(t, "publisher.sql")+"CREATE PUBLICATION pub FOR ALL TABLES")
		sub.Exec(t, example(t, "both.sql")+example(t, "subscriber.sql"))
	}()
	link := pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{With: "copy_data = true"})
	link.Settle(t)
	u := dbaOf(t, link, "monitor").with("SCHEMALAG_CONTRACT_ROLE=contracts")
	u.write("v1.yaml", example(t, "contracts/payments-1.yaml"))
	u.write("v2.yaml", example(t, "next/payments-2.yaml"))
	return payments{u, link}
}

func (p payments) change(name string) {
	p.t.Helper()
	p.link.Pub.Exec(p.t, example(p.t, "changes/"+name+".sql"))
	p.link.Settle(p.t)
}

// patiently gives a starved server time.
func patiently(line string) []string { return words(line + " --contract-timeout 1m") }

func TestPaymentsExample(t *testing.T) {
	t.Parallel()
	p := newPayments(t)
	check := patiently("contract check v1.yaml")
	p.run(0, words("contract lint v1.yaml v2.yaml")...)
	contains(t, p.run(0, check...).stdout, "keeps its contracts")

	var want []string
	for _, step := range [][2]string{
		{"cents-to-dollars", "contract-example public.payments.amount"},
		{"complete-means-authorised", "contract-example public.payments.status"},
		{"amounts-turn-null", "contract-quality public.payments.amount"},
		{"payload-key-renamed", "contract-mapper public.payments.event"},
	} {
		p.change(step[0])
		want = append(want, step[1])
		p.finds(2, check, want...)
	}
	p.write("named.yaml", strings.Replace(p.read("v1.yaml"), "id: payments", "id: 53581432-6c55-4ba2-a65f-72344a91553a\nname: Card payments", 1))
	text := p.run(2, patiently("contract check named.yaml --state-dir apart")...).stdout
	contains(t, text, "breaks contract Card payments on public.payments.", "Contract: Card payments 1.0.0")
	lacks(t, text, "53581432")
	contains(t, text, "publisher   Mend the writer, and then the rows", "then        schemalag contract check")
	if strings.Contains(text, "One repair") || strings.Count(text, "- public.payments: ") != 1 {
		t.Errorf("want a repair for each finding, and one note:\n%s", text)
	}
	p.finds(0, words("check --rows=full"))
	p.finds(2, patiently("check --contract v1.yaml"), want...)
	contains(t, p.run(0, words("incidents show public.payments.event")...).stdout, "event-to-mapper", "amount_cents")

	// The producer's build fails on its own, and the consumer's examples still pass.
	p.on(p.link.Pub.DSN("app"), "").finds(2, check, want...)
	p.on("", p.link.Sub.DSN("app")).finds(2, check, want[2:]...)

	contains(t, p.run(2, patiently("contract matrix v1.yaml v2.yaml")...).stdout, "writer 2.0.0  yes / no ")
	contains(t, p.run(2, patiently("contract shadow v1.yaml v2.yaml")...).stdout, "public.payments.amount  132 of 280 differ")
}

func TestContractsThatMustNotRun(t *testing.T) {
	t.Parallel()
	p := newPayments(t)
	p.link.Pub.Exec(t, "CREATE FUNCTION purge() RETURNS bigint LANGUAGE sql SECURITY DEFINER AS 'DELETE FROM payments RETURNING 1::bigint'")
	const rows = "SELECT count(*), sum(amount) FROM payments"
	before, good := p.link.Pub.Value(t, rows), p.read("v1.yaml")
	writer := func(sql string) string { return strings.Replace(good, "stored_amount(dollars)", sql, 1) }
	for text, want := range map[string]string{
		good + "\tbroken": "bad.yaml:",
		good + strings.Repeat("# padding\n", 1<<20):    "limit",
		writer("DELETE FROM payments"):                 "not a SELECT",
		writer("purge() + dollars"):                    "tried to write",
		writer(`"SELECT dollars FROM pg_sleep(3600)"`): "did not end within 2s",
	} {
		p.write("bad.yaml", text)
		r := p.run(3, words("contract check bad.yaml --contract-timeout 2s")...)
		contains(t, r.stdout+r.stderr, want)
	}
	for role, want := range map[string]string{"postgres": "has SUPERUSER", "monitor": "has REPLICATION"} {
		if text := p.run(3, "contract", "check", "v1.yaml", "--contract-role", role).stdout; strings.Count(text, want) != 1 {
			t.Errorf("want %q once:\n%s", want, text)
		}
	}
	if after := p.link.Pub.Value(t, rows); after != before {
		t.Errorf("the rows were %s, and are %s", before, after)
	}
	if _, err := os.Stat(p.stateDir()); err == nil {
		t.Error("state was written")
	}
}

func TestWatchTellsAContractsOwner(t *testing.T) {
	t.Parallel()
	p, slack := newPayments(t), newSlack(t)
	p.write("c.yaml", fmt.Sprintf("contracts: {files: v1.yaml, timeout: 1m}\nsignatures: off\nnotify: {slack: {token: %s, channel: %q, api_url: %q}}",
		slack.Token(), slackmock.Channel, slack.APIURL()))
	in := func(channel string, texts ...string) {
		t.Helper()
		post := slack.next(texts...)
		if post.Method == slackmock.Update {
			post = slack.next(texts...)
		}
		if post.Channel != channel {
			t.Fatalf("want a post in %s, got %+v", channel, post)
		}
	}
	d := p.watch("--config", "c.yaml")
	p.change("cents-to-dollars")
	in(slackmock.OwnersChannel, "breaks contract payments on public.payments.amount", "payments-team", "view public.payment_decisions")

	// A restart neither ends the incident nor tells of it again. The app is not in the other owner's channel.
	d.end(syscall.SIGTERM)
	p.change("complete-means-authorised")
	d = p.watch("--config", "c.yaml")
	in(slackmock.Channel, "public.payments.status", "Not delivered to #treasury")

	p.link.Pub.Exec(t, "CREATE OR REPLACE FUNCTION stored_amount(dollars numeric) RETURNS bigint LANGUAGE sql RETURN dollars * 100")
	in(slackmock.OwnersChannel, "contract payments holds again on public.payments.amount")

	// A file that is broken ends nothing.
	p.write("v1.yaml", "apiVersion: [")
	in(slackmock.Channel, "cannot be read", "v1.yaml")
	d.stop()
	contains(t, p.offline().run(2, "incidents").stdout, "public.payments.status")
}
