package replication

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

var (
	//go:embed sql/reading.sql
	readingSQL string
	//go:embed sql/publisher.sql
	publisherSQL string
	//go:embed sql/subscriber.sql
	subscriberSQL string
	//go:embed sql/counters.sql
	countersSQL string
	//go:embed sql/origin.sql
	originSQL string
)

// ErrNoSubscription means that the subscriber's database has no subscription of that name.
var ErrNoSubscription = errors.New("the subscription does not exist")

// Sample takes one reading of a subscription and its slot. It needs no right
// beyond LOGIN, writes nothing, locks no user's table, and works through a
// transaction pooler. Neither connection may be in a transaction.
func Sample(ctx context.Context, publisher, subscriber *pgx.Conn, subscription, slot string) (Reading, error) {
	return SampleBorrowing(ctx, func(work func(*pgx.Conn) error) error { return work(publisher) }, subscriber, subscription, slot)
}

// SampleBorrowing is [Sample] for a publisher whose connections are shared. It
// borrows one only when the subscriber has answered.
func SampleBorrowing(ctx context.Context, borrow func(work func(*pgx.Conn) error) error, subscriber *pgx.Conn, subscription, slot string) (Reading, error) {
	if strings.ContainsRune(subscription+slot, 0) {
		return Reading{}, errors.New("the name of a subscription or slot cannot hold a NUL")
	}
	sub, err := readSubscriber(ctx, subscriber.PgConn(), subscription)
	if err != nil {
		return Reading{}, fmt.Errorf("sample the subscriber: %w", err)
	}
	var pub PublisherReading
	if err := borrow(func(publisher *pgx.Conn) (err error) {
		pub, err = readPublisher(ctx, publisher.PgConn(), slot)
		return err
	}); err != nil {
		return Reading{}, fmt.Errorf("sample the publisher: %w", err)
	}
	return Reading{At: time.Now(), Publisher: pub, Subscriber: sub}, nil
}

// readJSON runs a query in a read-only transaction of its own.
func readJSON[T any](ctx context.Context, c *pgconn.PgConn, sql string) (T, error) {
	if c.ParameterStatus("server_encoding") == "SQL_ASCII" {
		// Such a database may hold names that a UTF-8 client would be refused.
		sql = "SET LOCAL client_encoding = 'SQL_ASCII';" + sql
	}
	return queryJSON[T](ctx, c, readingSQL+sql)
}

func readPublisher(ctx context.Context, c *pgconn.PgConn, slot string) (PublisherReading, error) {
	return readJSON[PublisherReading](ctx, c, fmt.Sprintf(publisherSQL, ident.Literal(slot)))
}

func readSubscriber(ctx context.Context, c *pgconn.PgConn, subscription string) (SubscriberReading, error) {
	var major int
	version := c.ParameterStatus("server_version")
	if _, err := fmt.Sscanf(version, "%d", &major); err != nil || major < catalog.OldestMajor {
		return SubscriberReading{}, fmt.Errorf("the server is PostgreSQL %s, and %d or later is needed", version, catalog.OldestMajor)
	}
	counters := "NULL"
	if major >= 15 {
		counters = countersSQL
	}
	row, err := readJSON[*struct {
		SubscriberReading
		OID      catalog.OID
		Counters map[string]int64
	}](ctx, c, fmt.Sprintf(subscriberSQL, ident.Literal(subscription), counters))
	if err != nil {
		return SubscriberReading{}, err
	} else if row == nil {
		return SubscriberReading{}, fmt.Errorf("%w: %s", ErrNoSubscription, ident.Printable(ident.Quote(subscription)))
	}

	r := row.SubscriberReading
	slices.SortFunc(r.Syncs, func(a, b SyncReading) int { return a.Name.Compare(b.Name) })
	r.ApplyErrors, r.Counted = row.Counters["apply_error_count"]
	r.SyncErrors = row.Counters["sync_error_count"]
	for name, count := range row.Counters {
		if conflict, is := strings.CutPrefix(name, "confl_"); is && count > 0 {
			if r.Conflicts == nil {
				r.Conflicts = map[string]int64{}
			}
			r.Conflicts[conflict] = count
		}
	}
	if !r.OriginHidden {
		r.Origin, err = readJSON[catalog.LSN](ctx, c, fmt.Sprintf(originSQL, row.OID))
	}
	return r, err
}
