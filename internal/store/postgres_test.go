package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func FuzzEscape(f *testing.F) {
	f.Add("a\x00\x01\xff\x0141é")
	f.Fuzz(func(t *testing.T, text string) {
		escaped := escape(text)
		equal(t, escaped, strings.ToValidUTF8(strings.ReplaceAll(escaped, "\x00", ""), ""))
		equal(t, text, unescape(escaped))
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
