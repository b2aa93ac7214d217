package replication

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/schemalag/schemalag/catalog"
)

// receiver reads a started stream, and keeps it alive. The path of a message
// allocates nothing and does not read the clock.
type receiver struct {
	conn   *pgconn.PgConn
	limits Limits
	// handle takes a pgoutput message, and returns where the commit ends if it is one.
	handle func(data []byte) (catalog.LSN, error)
	// position is the LSN up to which every commit has been handled.
	position catalog.LSN

	heard     bool // since the last tick
	lastHeard time.Time
}

// receive handles messages for one tick, then reports the position.
func (r *receiver) receive(ctx context.Context) error {
	// The deadline fails the next read from the socket even while data flows.
	if err := r.conn.Conn().SetReadDeadline(time.Now().Add(r.limits.tick())); err != nil {
		return fmt.Errorf("read the stream: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { _ = r.conn.Conn().SetReadDeadline(time.Now()) })
	defer stop()

	for {
		message, err := r.conn.ReceiveMessage(context.Background()) //nolint:contextcheck // watching a context allocates
		if err != nil {
			if isTimeout(err) && !r.conn.IsClosed() {
				return r.tick(ctx)
			}
			return streamReasons.explain("read the stream", err)
		}
		switch m := message.(type) {
		case *pgproto3.CopyData:
			if err := r.unwrap(m.Data); err != nil {
				return fmt.Errorf("read the stream after %s: %w", r.position, err)
			}
		case *pgproto3.ErrorResponse:
			return streamReasons.explain("read the stream", pgconn.ErrorResponseToPgError(m))
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return errors.New("the publisher ended the stream, as it does when it shuts down")
		}
	}
}

func (r *receiver) unwrap(data []byte) error {
	r.heard = true
	if len(data) == 0 {
		return errors.New("a message is empty")
	}
	switch data[0] {
	case pglogrepl.XLogDataByteID:
		payload, err := pglogrepl.ParseXLogData(data[1:])
		if err != nil {
			return err
		}
		end, err := r.handle(payload.WALData)
		if err != nil {
			return err
		}
		r.position = max(r.position, end)
	case pglogrepl.PrimaryKeepaliveMessageByteID:
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if err != nil {
			return err
		}
		// This is how far the walsender has decoded, so all commits before it have
		// come. It starts out behind, at the oldest record that the slot needs.
		r.position = max(r.position, catalog.LSN(keepalive.ServerWALEnd))
		if keepalive.ReplyRequested {
			return r.sendStatus(false)
		}
	default:
		return fmt.Errorf("a message has the unknown type %q", data[0])
	}
	return nil
}

func (r *receiver) tick(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if r.heard || r.lastHeard.IsZero() {
		r.heard, r.lastHeard = false, time.Now()
	} else if time.Since(r.lastHeard) > r.limits.Timeout {
		return fmt.Errorf("the publisher has not answered for %s", r.limits.Timeout)
	}
	return r.sendStatus(true)
}

// sendStatus reports the position as written, and nothing as flushed or applied.
//
// A client with a flush position can be chosen as a synchronous standby, at any
// reload. pglogrepl's function for this message would fill one in. The write
// position is what lets a walsender finish when the server shuts down.
func (r *receiver) sendStatus(wantReply bool) error {
	var status [34]byte // type; write, flush and apply positions; clock; reply flag
	status[0] = pglogrepl.StandbyStatusUpdateByteID
	binary.BigEndian.PutUint64(status[1:], uint64(r.position))
	sinceEpoch := time.Since(time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC))
	binary.BigEndian.PutUint64(status[25:], uint64(max(sinceEpoch.Microseconds(), 0)))
	if wantReply {
		status[33] = 1
	}
	r.conn.Frontend().Send(&pgproto3.CopyData{Data: status[:]})
	err := r.conn.Conn().SetWriteDeadline(time.Now().Add(r.limits.Timeout))
	if err == nil {
		err = r.conn.Frontend().Flush()
	}
	if err != nil {
		return fmt.Errorf("report the position: %w", err)
	}
	return nil
}
