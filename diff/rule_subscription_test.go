package diff

import (
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func judged(t *testing.T, link *pgtest.Link) []Finding {
	t.Helper()
	pair := Pair{Publisher: read(t, link.Pub, true), Subscriber: read(t, link.Sub, true)}
	return Compare(Link{Pair: pair, Reader: pair.Subscriber.Subscription(link.Name)}).Findings
}

func TestTwoSubscriptionsOfOneTable(t *testing.T) {
	t.Parallel()
	first := pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE u (id int PRIMARY KEY)")
	first.Pub.Exec(t, "CREATE PUBLICATION part FOR TABLE t")
	second := pgtest.Subscribe(t, first.Pub, first.Sub, pgtest.LinkOptions{Publications: "part"})
	second.Settle(t)
	if f := only(t, judged(t, first), subscribedTwice); f.Impact != Halts || f.Object.String() != "public.t" {
		t.Errorf("%+v", f)
	}
	first.Pub.Exec(t, "INSERT INTO t VALUES (1)")
	if first.TrySettle() == nil && second.TrySettle() == nil {
		t.Error("both subscriptions applied the row")
	}
}

func TestTwoPhaseNeedsPreparedTransactions(t *testing.T) {
	t.Parallel()
	if pgtest.Publisher(t).Major < 15 {
		t.Skip("two_phase came with PostgreSQL 15")
	}
	pub := pgtest.Start(t, map[string]string{"max_prepared_transactions": "2"}).NewDB(t)
	sub := pgtest.Start(t, map[string]string{"max_prepared_transactions": "0"}).NewDB(t)
	pub.Exec(t, "CREATE TABLE t (id int PRIMARY KEY); CREATE PUBLICATION pub FOR ALL TABLES")
	sub.Exec(t, "CREATE TABLE t (id int PRIMARY KEY)")
	link := pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{With: "two_phase = true"})
	link.Settle(t)
	f := only(t, judged(t, link), cannotPrepare)
	pub.Exec(t, "BEGIN; INSERT INTO t VALUES (1); PREPARE TRANSACTION 'x'; COMMIT PREPARED 'x'")
	if err := link.TrySettle(); err == nil || !strings.Contains(err.Error(), f.Error) {
		t.Errorf("PostgreSQL says %v, not %q", err, f.Error)
	}
}
