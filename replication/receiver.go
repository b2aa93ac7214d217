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

// errArrived is how a stream with a planned end comes to it.
var errArrived = errors.New("the stream is at its end")

// receiver reads a started stream, and keeps it alive. The path of a message
// allocates nothing and does not read the clock.
type receiver struct {
	conn *pgconn.PgConn
	// timeout is how long the publisher may be silent, and interval how long a tick is.
	timeout, interval time.Duration
	// handle takes a pgoutput message, and returns where the commit ends if it is one.
	handle func(data []byte) (catalog.LSN, error)
	// position is the LSN up to which every commit has been handled.
	position catalog.LSN
	// until, if set, is the position at which receive returns errArrived.
	until catalog.LSN

	finishing bool // the publisher was asked to end the stream
	heard     bool // since the last tick
	lastHeard time.Time
}

// receive handles messages for one tick, then reports the position.
func (r *receiver) receive(ctx context.Context) error {
	// The deadline fails the next read from the socket even while data flows.
	if err := r.conn.Conn().SetReadDeadline(time.Now().Add(r.interval)); err != nil {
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
			if r.until != 0 && r.position >= r.until {
				return errArrived
			}
		case *pgproto3.ErrorResponse:
			return streamReasons.explain("read the stream", pgconn.ErrorResponseToPgError(m))
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			if !r.finishing {
				return errors.New("the publisher ended the stream, as it does when it shuts down")
			}
		case *pgproto3.ReadyForQuery:
			return errArrived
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
	} else if time.Since(r.lastHeard) > r.timeout {
		return fmt.Errorf("the publisher has not answered for %s", r.timeout)
	}
	return r.sendStatus(true)
}

// sendStatus reports the position as written, and nothing as flushed or applied.
//
// A client with a flush position can be chosen as a synchronous standby, at any
// reload. pglogrepl's function for this message would fill one in. The write
// position is what lets a walsender finish when the server shuts down.
func (r *receiver) sendStatus(wantReply bool) error {
	if r.finishing {
		return nil
	}
	var status [34]byte // type; write, flush and apply positions; clock; reply flag
	status[0] = pglogrepl.StandbyStatusUpdateByteID
	binary.BigEndian.PutUint64(status[1:], uint64(r.position))
	sinceEpoch := time.Since(time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC))
	binary.BigEndian.PutUint64(status[25:], uint64(max(sinceEpoch.Microseconds(), 0)))
	if wantReply {
		status[33] = 1
	}
	return r.send(&pgproto3.CopyData{Data: status[:]})
}

// finish asks the publisher to end the stream after what it has decoded so far.
func (r *receiver) finish() error {
	if r.finishing {
		return nil
	}
	r.finishing = true
	return r.send(&pgproto3.CopyDone{})
}

func (r *receiver) send(message pgproto3.FrontendMessage) error {
	r.conn.Frontend().Send(message)
	err := r.conn.Conn().SetWriteDeadline(time.Now().Add(r.timeout))
	if err == nil {
		err = r.conn.Frontend().Flush()
	}
	if err != nil {
		return fmt.Errorf("answer the publisher: %w", err)
	}
	return nil
}
