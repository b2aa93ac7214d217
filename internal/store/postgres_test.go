package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/stdlib"
	"golang.org/x/sync/errgroup"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestEnginesHaveTheSameColumns(t *testing.T) {
	t.Parallel()
	file, database := openAt(t, newFolder(t)), openAt(t, newDatabase(t))
	want := must(collect(t.Context(), file, only[string], `SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND t.name NOT IN ('sqlite_sequence', $1) ORDER BY t.name, cid`, versionTable))
	equal(t, want, must(collect(t.Context(), database, only[string], `SELECT table_name || '.' || column_name FROM information_schema.columns
		WHERE table_schema = $1 AND table_name NOT IN ('daemons', 'division', $2) ORDER BY table_name, ordinal_position`, schema, versionTable)))
	for _, column := range want {
		if table, _, _ := strings.Cut(column, "."); !slices.Contains(tables, table) {
			t.Errorf("a move would leave out %s", table)
		}
	}
}

func TestTextsHoldAnyBytes(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s, ctx := openAt(t, place), t.Context()
		texts := []string{"a\x00b", "a\x01" + "00b", "a\xffb", "a\xfeb", "a\uFFFDb", "\x01", `'\x00"é`}
		for _, text := range texts {
			odd := finding("a")
			odd.Message = text
			id := must(s.Tracker(text).Update(ctx, view(odd), hourly, nil, start)).Incidents[0].ID
			check(t, s.Repairing(ctx, []diff.ID{odd.ID}, text, start))
			_, events, err := s.Incident(ctx, id)
			check(t, err)
			equal(t, text, events[len(events)-1].Note)
			equal(t, 1, len(must(s.Incidents(ctx, text))))
		}
		// This is longer than an index entry can be.
		long := asking(start)
		for range 400 {
			long.Questions[0].Seen += rand.Text()
		}
		check(t, s.Signatures("shop").Ask(ctx, Origin{}, long, unsent, nil))
	})
}

func FuzzEscape(f *testing.F) {
	f.Add("a\x00\x01\xff\x0141é")
	f.Fuzz(func(t *testing.T, text string) {
		escaped := escape(text)
		equal(t, escaped, strings.ToValidUTF8(strings.ReplaceAll(escaped, "\x00", ""), ""))
		equal(t, text, unescape(escaped))
	})
}

func TestWritesOfSeveralProcessesTakeTurns(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		var group errgroup.Group
		for range 3 {
			s := openAt(t, place)
			for range 10 {
				group.Go(func() error {
					return s.write(t.Context(), func(tx *sql.Tx) error {
						var n int
						if err := tx.QueryRowContext(t.Context(), "SELECT revision FROM ack_revision").Scan(&n); err != nil {
							return err
						}
						return failure(tx.ExecContext(t.Context(), "UPDATE ack_revision SET revision = $1", n+1))
					})
				})
			}
		}
		check(t, group.Wait())
		equal(t, []int{30}, must(collect(t.Context(), openAt(t, place), only[int], "SELECT revision FROM ack_revision")))
	})
}

func TestDatabasesThatAreRefused(t *testing.T) {
	t.Parallel()
	db, ctx := pgtest.Publisher(t).NewDB(t), t.Context()
	place := placeIn(t, db.DSN("app"))
	equal(t, true, errors.Is(failure(place.OpenExisting(ctx)), ErrNoState))
	failsWith(t, failure(place.Open(ctx)), "needs a role that owns the schema schemalag")
	db.Exec(t, "CREATE SCHEMA schemalag AUTHORIZATION app; CREATE PUBLICATION everything FOR ALL TABLES")
	failsWith(t, failure(place.Open(ctx)), `the publication "everything" would send its tables`)
	db.Exec(t, "DROP PUBLICATION everything; CREATE TABLE orders (); CREATE PUBLICATION orders FOR TABLE orders; CREATE TABLE schemalag.theirs ()")
	failsWith(t, failure(place.Open(ctx)), "another program's")
	db.Exec(t, "DROP TABLE schemalag.theirs")
	failsWith(t, failure(placeIn(t, db.Pgbouncer(t, "app")).Open(ctx)), "pooler in transaction mode")

	s := openAt(t, place)
	failsWith(t, failure(placeIn(t, db.DSN("applier")).Open(ctx)), "belongs to another role")
	db.Exec(t, "CREATE PUBLICATION later FOR TABLE schemalag.acks")
	equal(t, []string{"later"}, must(s.Publications(ctx)))
	m := join(t, s, "shop")
	exec(t, s, "INSERT INTO "+versionTable+" (version_id, is_applied) VALUES (99, true)")
	for _, err := range []error{failure(place.Open(ctx)), failure(place.OpenExisting(ctx)), failure(m.Beat(ctx))} {
		failsWith(t, err, "newer release (version 99")
	}

	err := failure(placeIn(t, "host="+t.TempDir()+" dbname=state password=s3cret").Open(ctx))
	failsWith(t, err, "the state: cannot connect to ")
	equal(t, false, strings.Contains(err.Error(), "s3cret"))
}

// The server answers the start-up, and then nothing.
func TestASilentServerHangsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := postgres{placeIn(t, "host=/nowhere dbname=state sslmode=disable").Database}
		config := must(p.config())
		config.DialFunc = func(context.Context, string, string) (net.Conn, error) {
			ours, theirs := net.Pipe()
			go func() {
				defer theirs.Close()
				server := pgproto3.NewBackend(theirs, theirs)
				first, _ := server.ReceiveStartupMessage()
				if _, starting := first.(*pgproto3.StartupMessage); starting {
					server.Send(&pgproto3.AuthenticationOk{})
					server.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
					_ = server.Flush()
					_, _ = io.Copy(io.Discard, theirs)
				}
			}()
			return ours, nil
		}
		s := newStore(sql.OpenDB(bareConnector{stdlib.GetConnector(*config)}), p)
		defer s.Close()
		failsWith(t, failure(s.Memory(t.Context(), "shop")), "did not answer in time")
		failsWith(t, s.SaveMemory(t.Context(), "shop", Memory{}), "did not answer in time")
		time.Sleep(time.Minute) // of the bubble's clock, for pgx to clean up
	})
}

// bareConnector is [connector] without the questions that it asks of a new session.
type bareConnector struct{ driver.Connector }

func (c bareConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return session{conn.(*stdlib.Conn)}, nil
}
