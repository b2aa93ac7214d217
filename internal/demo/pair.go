package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/schemalag/schemalag/internal/sandbox"
)

var (
	//go:embed sql/shop.sql
	shopSQL string
	//go:embed sql/publisher.sql
	publisherSQL string
)

const (
	shop        = "shop"
	monitorRole = "monitor"
)

// settings leave room for a second daemon's stream beside table syncs, and keep
// a halted subscription that is left running from filling its log. Commit times
// give verify its best grade.
var settings = map[string]string{
	"max_replication_slots": "20", "max_wal_senders": "20", "wal_retrieve_retry_interval": "500ms", "track_commit_timestamp": "on",
}

// pair is the two servers. Its zero value has none.
type pair struct{ pub, sub *database }

func (p *pair) both() []*database { return []*database{p.pub, p.sub} }

// start returns once the subscriber has copied every table.
func (p *pair) start(ctx context.Context, keep bool) error {
	p.pub, p.sub = &database{name: "db1"}, &database{name: "db2"}
	group, groupCtx := errgroup.WithContext(ctx)
	for _, db := range p.both() {
		group.Go(func() error { return db.start(groupCtx, keep) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := p.pub.exec(ctx, publisherSQL); err != nil {
		return err
	}
	err := p.sub.exec(ctx, fmt.Sprintf("CREATE SUBSCRIPTION shop_sub CONNECTION '%s' PUBLICATION shop_pub", p.pub.DSN(shop, sandbox.Superuser)))
	if err != nil {
		return err
	}
	return p.sub.await(ctx, "the first copy", "SELECT pg_catalog.bool_and(srsubstate = 'r')::text FROM pg_catalog.pg_subscription_rel", "true")
}

func (p *pair) stop() (err error) {
	for _, db := range []*database{p.sub, p.pub} {
		if db != nil && db.Server != nil {
			err = errors.Join(err, db.Stop())
		}
	}
	return err
}

// database is the shop on one server, as its superuser sees it.
type database struct {
	*sandbox.Server
	name string
}

func (db *database) start(ctx context.Context, keep bool) (err error) {
	if db.Server, err = sandbox.Start(ctx, sandbox.Options{Settings: settings, Keep: keep}); err != nil {
		return err
	}
	if _, err := db.run(ctx, sandbox.Superuser, "CREATE DATABASE "+shop); err != nil {
		return err
	}
	return db.exec(ctx, shopSQL)
}

func (db *database) socketDir() string { return filepath.Dir(db.Socket()) }

// run returns the first value that the statements give, if any.
func (db *database) run(ctx context.Context, dbname, sql string) (string, error) {
	conn, err := pgx.Connect(ctx, db.DSN(dbname, sandbox.Superuser))
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil {
		return "", fmt.Errorf("%s: %w", db.name, err)
	}
	if len(results[0].Rows) == 0 {
		return "", nil
	}
	return string(results[0].Rows[0][0]), nil
}

func (db *database) value(ctx context.Context, query string) (string, error) {
	return db.run(ctx, shop, query)
}

func (db *database) exec(ctx context.Context, sql string) error {
	_, err := db.run(ctx, shop, sql)
	return err
}

// await waits until a query gives that value.
func (db *database) await(ctx context.Context, what, query, want string) error {
	return poll(ctx, what, func() (bool, error) {
		got, err := db.value(ctx, query)
		return got == want, err
	})
}

// awaitError returns the first error in the server's log that has that word.
func (db *database) awaitError(ctx context.Context, word string) (line string, err error) {
	pattern := regexp.MustCompile(`ERROR: .*` + regexp.QuoteMeta(word) + `.*`)
	err = poll(ctx, "an error in the log of "+db.name, func() (bool, error) {
		log, err := os.ReadFile(db.LogPath())
		line = string(pattern.Find(log))
		return line != "", err
	})
	return line, err
}

func poll(ctx context.Context, what string, done func() (bool, error)) error {
	for {
		ok, err := done()
		if err != nil {
			return fmt.Errorf("wait for %s: %w", what, err)
		}
		if ok {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w", what, ctx.Err())
		case <-time.After(50 * time.Millisecond):
		}
	}
}
