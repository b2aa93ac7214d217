package replication

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/catalog"
)

// BacklogConfig says what [ReadBacklog] reads. A zero limit has its default.
type BacklogConfig struct {
	// Conn, Publications and LocalOnly are as in [Config].
	Conn         *pgconn.Config
	Publications []string
	LocalOnly    bool
	// Slot names the subscription's slot.
	Slot string
	// From is the remote_lsn of the subscription's origin, or 0 if that is
	// unknown. The backlog can then begin with transactions that are applied already.
	From catalog.LSN
	// Encoding, if set, is that of the subscriber's database, as PostgreSQL names
	// it. If the publisher has to convert to it, a first pass looks for what it
	// cannot convert. The visitor then sees all up to the end of that transaction,
	// and a [*DecodingError] follows.
	Encoding string
	// MaxTime bounds the reading, the visitor's time included. The default is 10 seconds.
	MaxTime time.Duration
	// MaxBytes bounds the size of the changes that are read. The one that
	// crosses it is still visited. The default is 256 MiB.
	MaxBytes int64
	// LockTimeout is the longest wait for a lock. The default is 3 seconds.
	LockTimeout time.Duration
	// Write, if set, is called once the slot is copied, and what it commits is read
	// even if the subscription applies it at once. It has 15 seconds, which do not
	// count for MaxTime, and returns a position before its commit, at which the reading
	// begins. Its error is returned as it is. Encoding then has no effect.
	Write func(context.Context) (catalog.LSN, error)
}

// Visitor is shown a backlog's transactions in commit order, on the goroutine
// that called [ReadBacklog]. Any of its functions may be nil. One that returns
// [ErrStop] ends the reading; any other error does too, and is returned.
type Visitor struct {
	// Begin comes before the first change of a transaction. EndLSN is not yet
	// known. Transactions with no published change are left out, unless they are prepared.
	Begin func(Commit) error
	// Change comes once for each row, and for each table of a TRUNCATE. Text from
	// a SQL_ASCII database comes as it is stored, and need not be UTF-8.
	Change func(catalog.Change) error
	// Commit comes after the last change, unless the reading ends before that.
	Commit func(Commit) error
}

// ErrStop is what a [Visitor] returns when it has seen enough.
var ErrStop = errors.New("stop reading the backlog")

// Ending is why the reading of a backlog ended.
type Ending string

// The endings. After an error there is none.
const (
	EndOfBacklog Ending = "complete"
	EndAtTime    Ending = "time-limit"
	EndAtBytes   Ending = "byte-limit"
	EndByVisitor Ending = "stopped"
)

// Backlog says how much of a backlog was read.
type Backlog struct {
	// Every transaction that committed between From and To was visited whole.
	From, To catalog.LSN
	// Flushed is where the publisher's log ended when the reading began.
	Flushed catalog.LSN
	Ending  Ending
	// Transactions counts those that were begun, so the last may be partial.
	Transactions, Changes int
	// Bytes is the size of the changes as they were sent.
	Bytes int64
}

// ReadBacklog shows visitor what a subscription has yet to apply, up to the
// publisher's present position. It reads a temporary copy of the slot, which is
// gone when it returns, and neither moves nor holds the slot itself.
//
// Reaching a limit is no error. The errors to act on are a [*DecodingError],
// [ErrNoSlot], [ErrSlotLost], [ErrNotAllowed], [ErrNoRoom] and [ErrBusy]. The
// result says how far it came even then.
func ReadBacklog(ctx context.Context, config BacklogConfig, visitor Visitor) (Backlog, error) {
	reader, err := newBacklogReader(config)
	if err != nil {
		return Backlog{}, fmt.Errorf("backlog reader: %w", err)
	}
	return reader.run(ctx, visitor)
}

func newBacklogReader(c BacklogConfig) (*backlogReader, error) {
	stream, err := Config{
		Conn: c.Conn, Publications: c.Publications, LocalOnly: c.LocalOnly,
		Limits: Limits{Reserve: 1, LockTimeout: c.LockTimeout},
	}.normalized()
	switch {
	case err != nil:
		return nil, err
	case c.Slot == "" || strings.ContainsRune(c.Slot, 0):
		return nil, fmt.Errorf("%q cannot be the name of a slot", c.Slot)
	case strings.ContainsRune(c.Encoding, 0):
		return nil, fmt.Errorf("%q cannot be the name of an encoding", c.Encoding)
	case c.MaxTime < 0 || c.MaxBytes < 0:
		return nil, errors.New("a limit is negative")
	}
	c.MaxTime = cmp.Or(c.MaxTime, 10*time.Second)
	c.MaxBytes = cmp.Or(c.MaxBytes, 256<<20)
	return &backlogReader{config: c, stream: stream, name: newSessionName()}, nil
}
