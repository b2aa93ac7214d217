package replication

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/replication/internal/batch"
)

// conn is a connection whose end can be awaited, and never takes long.
type conn struct {
	*pgconn.PgConn
	// sever closes every socket that was dialled for it, cancel requests included.
	sever context.CancelFunc
	grace time.Duration
}

// connect opens an ordinary connection, or with replication set, one to a walsender.
func connect(ctx context.Context, base *pgconn.Config, application string, replication bool, timeout time.Duration) (*conn, error) {
	config := base.Copy()
	if config.RuntimeParams == nil {
		config.RuntimeParams = map[string]string{}
	}
	config.RuntimeParams["application_name"] = application
	config.RuntimeParams["client_encoding"] = "UTF8"
	delete(config.RuntimeParams, "replication")
	if replication {
		config.RuntimeParams["replication"] = "database"
	}

	life, sever := context.WithCancel(context.WithoutCancel(ctx))
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		socket, err := base.DialFunc(ctx, network, address)
		if err != nil {
			return nil, err
		}
		if replication {
			socket = batch.Reads(socket)
		}
		context.AfterFunc(life, func() { _ = socket.Close() })
		return socket, nil
	}

	// This counts for each host, so that a dead one does not use up the time of the next.
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = timeout
	}
	pg, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		sever()
		return nil, dsn.Plain(err)
	}
	return &conn{PgConn: pg, sever: sever, grace: min(timeout, 3*time.Second)}, nil
}

// query runs statements in one round trip, and returns the rows of the last.
func query(ctx context.Context, c *pgconn.PgConn, sql string) ([][][]byte, error) {
	results, err := c.Exec(ctx, sql).ReadAll()
	if err != nil || len(results) == 0 {
		return nil, err
	}
	return results[len(results)-1].Rows, nil
}

// queryValue is [query] for statements whose last gives one value.
func queryValue(ctx context.Context, c *pgconn.PgConn, sql string) ([]byte, error) {
	rows, err := query(ctx, c, sql)
	if err != nil {
		return nil, err
	}
	if len(rows) != 1 || len(rows[0]) != 1 {
		return nil, errors.New("the answer is not one value")
	}
	return rows[0][0], nil
}

// queryJSON is [queryValue] for a value in JSON.
func queryJSON[T any](ctx context.Context, c *pgconn.PgConn, sql string) (result T, err error) {
	value, err := queryValue(ctx, c, sql)
	if err == nil {
		err = json.Unmarshal(value, &result)
	}
	return result, err
}

// close returns when the server's process has exited, which has dropped its
// temporary slots by then, or after the grace period if it does not answer.
func (c *conn) close() {
	defer c.sever()
	defer time.AfterFunc(c.grace, c.sever).Stop()

	if !c.IsClosed() { // else pgconn is doing the same in the background
		if !c.hangUp(c.grace / 4) {
			// It is not reading: it waits for a lock, or is deep in a transaction.
			_ = c.CancelRequest(context.Background())
			c.awaitExit(c.grace)
		}
		c.sever()
		_ = c.Close(context.Background())
	}
	<-c.CleanupDone()
}

// hangUp asks the server's process to exit, and reports whether it did in time.
func (c *conn) hangUp(patience time.Duration) bool {
	terminate, _ := (&pgproto3.Terminate{}).Encode(nil)
	_ = c.Conn().SetWriteDeadline(time.Now().Add(patience))
	_, _ = c.Conn().Write(terminate) // if it fails, so does the read
	return c.awaitExit(patience)
}

func (c *conn) awaitExit(patience time.Duration) bool {
	_ = c.Conn().SetReadDeadline(time.Now().Add(patience))
	_, err := io.Copy(io.Discard, c.Conn())
	return !isTimeout(err)
}
