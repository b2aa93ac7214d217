package pgtest

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/sandbox"
)

// Link is a subscription with the two databases that it connects.
type Link struct {
	Pub, Sub *DB
	// Name is that of the subscription and, unless its options say otherwise, its slot.
	Name string
}

// LinkOptions are pieces of CREATE SUBSCRIPTION.
type LinkOptions struct {
	// Name is the subscription's, which must be new on both servers. The default is made up.
	Name string
	// Publications is a comma-separated list. The default is "pub".
	Publications string
	// With is the list of options, such as "binary = true". Unless it mentions
	// copy_data, existing rows are not copied.
	With string
}

// NewLink runs the schema in a new database on each shared server, publishes all
// tables as "pub", subscribes without copying rows, and waits for the stream.
func NewLink(t testing.TB, schema string) *Link {
	t.Helper()
	pub, sub := Publisher(t).NewDB(t), Subscriber(t).NewDB(t)
	pub.Exec(t, schema+"\n;CREATE PUBLICATION pub FOR ALL TABLES")
	sub.Exec(t, schema)
	link := Subscribe(t, pub, sub, LinkOptions{})
	link.Settle(t)
	return link
}

// Subscribe links two databases on different servers, whose tables and
// publications exist. It does not wait for the stream. The subscription and its
// slot are dropped at the end of the test, even if it is stuck.
func Subscribe(t testing.TB, pub, sub *DB, opts LinkOptions) *Link {
	t.Helper()
	if pub.Server == sub.Server {
		t.Fatal("CREATE SUBSCRIPTION within one server waits for itself: use two servers")
	}
	link := &Link{Pub: pub, Sub: sub, Name: cmp.Or(opts.Name, fmt.Sprintf("sub%d", serial.Add(1)))}
	with := opts.With
	if !strings.Contains(strings.ToLower(with), "copy_data") {
		with = strings.TrimSuffix("copy_data = false, "+strings.TrimSpace(with), ", ")
	}
	cleanUp(t, pub.Server, "drop slot "+link.Name, link.dropSlot)
	cleanUp(t, sub.Server, "drop subscription "+link.Name, link.dropSubscription)
	if opts.With == "" {
		// A new slot waits for open transactions, and CREATE SUBSCRIPTION is one: two of
		// them in opposite directions between the same servers would wait for each other.
		pub.Value(t, "SELECT pg_catalog.pg_create_logical_replication_slot('"+link.Name+"', 'pgoutput')")
		with += ", create_slot = false"
	}
	sub.Exec(t, fmt.Sprintf("CREATE SUBSCRIPTION %s CONNECTION '%s' PUBLICATION %s WITH (%s)",
		link.Name, pub.DSN(sandbox.Superuser), cmp.Or(opts.Publications, "pub"), with))
	return link
}

func (l *Link) dropSubscription(ctx context.Context) error {
	err := l.Sub.run(ctx,
		"ALTER SUBSCRIPTION "+l.Name+" DISABLE",
		"ALTER SUBSCRIPTION "+l.Name+" SET (slot_name = NONE)",
		"DROP SUBSCRIPTION "+l.Name)
	if hasCode(err, undefinedObject, undefinedDatabase) {
		return nil // The test has dropped it.
	}
	return err
}

func (l *Link) dropSlot(ctx context.Context) error {
	from := fmt.Sprintf(" FROM pg_catalog.pg_replication_slots WHERE slot_name = '%s'", l.Name)
	return l.Pub.Server.admin().run(ctx,
		"SELECT pg_catalog.pg_terminate_backend(active_pid)"+from,
		"SELECT pg_catalog.pg_drop_replication_slot(slot_name)"+from)
}
