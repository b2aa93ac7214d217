package replication

import (
	"errors"
	"fmt"
	"net"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/catalog"
)

// The reasons for which [Watcher.Run] or [ReadBacklog] stops that a caller can
// act on. Test for them with [errors.Is]; the error's text adds the details.
var (
	// ErrNotAllowed lasts until someone changes the set-up: the role lacks
	// REPLICATION, pg_hba.conf refuses it, a pooler is in between, or wal_level
	// is not logical.
	ErrNotAllowed = errors.New("logical replication is not allowed on this connection")
	// ErrNoRoom means that the publisher has too few free slots or walsenders to
	// spare some.
	ErrNoRoom = errors.New("the publisher has no room for another stream")
	// ErrBusy means that the stream gave way: to an open write transaction
	// while making its slot, or to a lock while decoding.
	ErrBusy = errors.New("gave way to an open transaction on the publisher")
	// ErrFellBehind means that the watcher gave up its position rather than
	// retain more WAL or queue more observations.
	ErrFellBehind = errors.New("gave up the position in the stream")
	// ErrNoPublication means that a publication does not exist, or no longer.
	// From PostgreSQL 18 on, which skips missing ones, it means that none does.
	ErrNoPublication = errors.New("a publication is missing")
	// ErrNoSlot means that the publisher's database has no logical slot of that name.
	ErrNoSlot = errors.New("the slot does not exist")
	// ErrSlotLost means that the publisher has invalidated the slot, so that what
	// waited in it can no longer be sent.
	ErrSlotLost = errors.New("the slot is lost")
)

// DecodingError is an error that the publisher raised while it decoded a
// backlog, and so raises for the subscription too. Where a publication is
// missing, it also matches [ErrNoPublication].
type DecodingError struct {
	// Message and Code are PostgreSQL's text and SQLSTATE. An encoding error
	// quotes the few bytes that it is about.
	Message, Code string
	// Commit is the transaction being sent, if its beginning had come; else zero.
	Commit Commit
	// LSN is the position that the error's context names, or 0. It is that of the
	// change, which comes before the commit, and is not for SKIP.
	LSN catalog.LSN
}

func (e *DecodingError) Error() string {
	return fmt.Sprintf("the publisher cannot decode the backlog: %s (SQLSTATE %s)", e.Message, e.Code)
}

// Is makes the error match [ErrNoPublication] where that is its cause.
func (e *DecodingError) Is(target error) bool {
	return target == ErrNoPublication && e.Code == codeUndefinedObject
}

// The SQLSTATE codes that have a meaning here.
const (
	codeProtocolViolation     = "08P01" // a pooler refuses the start-up parameter
	codeFeatureNotSupported   = "0A000"
	codeInvalidAuthorization  = "28000"
	codeInsufficientPrivilege = "42501"
	codeSyntaxError           = "42601"
	codeUndefinedObject       = "42704"
	codeTooManyConnections    = "53300"
	codeConfigurationLimit    = "53400"
	codeNotInPrerequisite     = "55000"
	codeLockNotAvailable      = "55P03"
)

// reasons maps the SQLSTATE codes of one step to what they mean there.
type reasons map[string]error

// explain says what was being done when err came, and adds its reason if known.
func (r reasons) explain(doing string, err error) error {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && r[pgErr.Code] != nil {
		return fmt.Errorf("%w: %s: %w", r[pgErr.Code], doing, err)
	}
	return fmt.Errorf("%s: %w", doing, err)
}

// isTimeout reports whether a deadline ended the wait, a socket's or a context's.
func isTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout()
}
