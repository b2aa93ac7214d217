package pgoutput

import (
	"encoding/binary"
	"iter"
	"time"

	"github.com/schemalag/schemalag/catalog"
)

// Kind is a message's first byte.
type Kind byte

// The kinds of protocol 1.
const (
	KindBegin    Kind = 'B'
	KindCommit   Kind = 'C'
	KindOrigin   Kind = 'O'
	KindRelation Kind = 'R'
	KindType     Kind = 'Y'
	KindInsert   Kind = 'I'
	KindUpdate   Kind = 'U'
	KindDelete   Kind = 'D'
	KindTruncate Kind = 'T'
	KindNote     Kind = 'M'
)

// The kinds that protocol 2 adds, for transactions sent while in progress.
const (
	KindStreamStart  Kind = 'S'
	KindStreamStop   Kind = 'E'
	KindStreamCommit Kind = 'c'
	KindStreamAbort  Kind = 'A'
)

// The kinds that protocol 3 adds, for two-phase commit.
const (
	KindBeginPrepare     Kind = 'b'
	KindPrepare          Kind = 'P'
	KindCommitPrepared   Kind = 'K'
	KindRollbackPrepared Kind = 'r'
	KindStreamPrepare    Kind = 'p'
)

// Message is a pointer to one of the message types below.
type Message interface{ kind() Kind }

// Header is what all messages have.
type Header struct {
	Kind Kind
	// XID is the transaction that the message is about. A message between
	// StreamStart and StreamStop names its subtransaction, if it has one. XID is
	// 0 where the protocol does not send it.
	XID uint32
}

func (h *Header) kind() Kind { return h.Kind }

// Timestamp counts microseconds since the year 2000 began in UTC.
type Timestamp int64

// Time returns t in UTC.
func (t Timestamp) Time() time.Time {
	const epoch = 946_684_800
	return time.Unix(epoch+int64(t/1e6), int64(t%1e6)*1e3).UTC()
}

// Begin opens a transaction that has committed, or with KindBeginPrepare, one that is prepared.
type Begin struct {
	Header
	// LSN is where the commit or prepare record begins.
	LSN  catalog.LSN
	Time Timestamp
	// EndLSN and GID come with KindBeginPrepare only.
	EndLSN catalog.LSN
	GID    []byte
}

// Commit ends a transaction: KindCommit, KindStreamCommit or KindCommitPrepared.
type Commit struct {
	Header
	LSN, EndLSN catalog.LSN
	Time        Timestamp
	// GID comes with KindCommitPrepared only.
	GID []byte
}

// Prepare ends the first phase of a transaction: KindPrepare or KindStreamPrepare.
type Prepare Commit

// RollbackPrepared undoes a prepared transaction.
type RollbackPrepared struct {
	Header
	PrepareEndLSN, EndLSN catalog.LSN
	PrepareTime, Time     Timestamp
	GID                   []byte
}

// StreamStart opens a block of changes of a transaction that is still in progress.
type StreamStart struct {
	Header
	First bool
}

// StreamStop closes the block.
type StreamStop struct{ Header }

// StreamAbort undoes a streamed subtransaction, or all of the transaction if SubXID equals XID.
type StreamAbort struct {
	Header
	SubXID uint32
	// LSN and Time come only where [Decoder.Parallel] is set.
	LSN  catalog.LSN
	Time Timestamp
}

// Origin says that the transaction was itself replicated from elsewhere.
type Origin struct {
	Header
	LSN  catalog.LSN
	Name []byte
}

// Note is what pg_logical_emit_message wrote.
type Note struct {
	Header
	Transactional   bool
	LSN             catalog.LSN
	Prefix, Content []byte
}

// Type names a type that is not built in. A domain comes under its base type's name.
type Type struct {
	Header
	OID  catalog.OID
	Name catalog.Name
}

// Relation describes the table of changes that follow. Unlike the other
// messages, it belongs to the caller and can be kept.
type Relation struct {
	Header
	OID  catalog.OID
	Name catalog.Name
	// Identity is pg_class.relreplident.
	Identity byte
	Columns  []Column
}

// Column is a column of a [Relation].
type Column struct {
	Name   string
	Type   catalog.OID
	Typmod int32
	// Key is set for the columns of the replica identity.
	Key bool
}

// Change is an insert, update or delete. Its rows stay unread until [Change.Tuples].
type Change struct {
	Header
	Relation catalog.OID
	tuples   []byte
}

// Truncate empties tables.
type Truncate struct {
	Header
	Cascade, RestartIdentity bool
	relations                []byte
}

// Relations yields the tables.
func (t *Truncate) Relations() iter.Seq[catalog.OID] {
	return func(yield func(catalog.OID) bool) {
		for rest := t.relations; len(rest) >= 4; rest = rest[4:] {
			if !yield(catalog.OID(binary.BigEndian.Uint32(rest))) {
				return
			}
		}
	}
}
