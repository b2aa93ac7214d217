package replication

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

// backlogTick is how often a backlog's walsender is asked how far it has come.
const backlogTick = 100 * time.Millisecond

var (
	errTimeLimit = errors.New("the time is up")
	errByteLimit = errors.New("enough bytes are read")

	// sourceReasons are for a slot that has changed since it was looked at.
	sourceReasons = reasons{codeUndefinedObject: ErrNoSlot, codeNotInPrerequisite: ErrSlotLost}
)

// backlogReader is one call of [ReadBacklog].
type backlogReader struct {
	config BacklogConfig
	stream Config
	name   string // as a [session] has
	guard  *guard
	source PublisherReading
	passes int
	// held, if set, is the copy for the one pass, made beforehand.
	held *slotCopy
}

func (b *backlogReader) run(ctx context.Context, visitor Visitor) (result Backlog, err error) {
	limits := b.stream.Limits
	if b.guard, err = openGuard(ctx, b.stream.Conn, terms{limits: limits, share: 1, interval: 2 * backlogTick}, b.name); err != nil {
		return result, err
	}
	if err := b.findSource(ctx); err != nil {
		b.guard.conn.close()
		return result, err
	}
	converts := b.converts(b.guard.conn.ParameterStatus("server_encoding"))
	err = b.guard.run(ctx, func(ctx context.Context) (err error) {
		if b.config.Write != nil {
			result, err = b.readWritten(ctx, visitor)
		} else {
			result, err = b.read(ctx, visitor, converts)
		}
		return err
	})
	return result, err
}

func (b *backlogReader) findSource(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, b.stream.Limits.Timeout)
	defer cancel()
	b.source, err = readPublisher(ctx, b.guard.conn.PgConn, b.config.Slot)
	switch {
	case err != nil:
		return guardReasons.explain("look for the slot", err)
	case b.source.Slot == nil:
		return fmt.Errorf("%w: %s", ErrNoSlot, ident.Printable(b.config.Slot))
	case b.source.Slot.Lost:
		return fmt.Errorf("%w: %s", ErrSlotLost, ident.Printable(b.config.Slot))
	}
	return nil
}

// converts reports whether the subscription has text converted, or checked, in a way that we have not.
func (b *backlogReader) converts(publisherEncoding string) bool {
	switch b.config.Encoding {
	case "", "SQL_ASCII", publisherEncoding:
		return false
	case "UTF8":
		return publisherEncoding == "SQL_ASCII"
	}
	return true
}

func (b *backlogReader) read(ctx context.Context, visitor Visitor, converts bool) (Backlog, error) {
	left, until := b.config.MaxTime, b.source.Flushed
	var refusal *DecodingError
	var rehearsal Backlog
	if converts {
		began := time.Now()
		var err error
		rehearsal, err = b.pass(ctx, Visitor{}, b.config.Encoding, until, left/2)
		left -= min(time.Since(began), left/2)
		e, decoding := errors.AsType[*DecodingError](err)
		switch {
		case decoding && strings.HasPrefix(e.Code, "22") && e.Commit.LSN != 0: // a data exception
			refusal, until = e, e.Commit.LSN+1
		case err != nil && !decoding:
			return rehearsal, err
		case rehearsal.Ending == EndAtTime: // what follows is not known to convert
			until = rehearsal.To
		}
	}
	result, err := b.pass(ctx, visitor, "", until, left)
	switch {
	case refusal != nil && err == nil && result.Ending != EndByVisitor:
		result.Ending, err = "", refusal
	case rehearsal.Ending == EndAtTime && result.Ending == EndOfBacklog:
		result.Ending = EndAtTime
	}
	return result, err
}

// pass reads one copy of the slot: the commits that begin before until. An
// empty encoding is the usual one.
func (b *backlogReader) pass(ctx context.Context, visitor Visitor, encoding string, until catalog.LSN, limit time.Duration) (Backlog, error) {
	from := max(b.config.From, b.source.Slot.Confirmed)
	w := &walker{
		visitor: visitor, until: until, maxBytes: b.config.MaxBytes, shapes: map[catalog.OID]*catalog.Shape{},
		result: Backlog{From: from, To: from, Flushed: b.source.Flushed},
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errTimeLimit)
	defer cancel()

	err := errArrived
	if from < until {
		err = b.follow(ctx, w, encoding)
	}
	result := w.result
	switch {
	case errors.Is(w.visitorErr, ErrStop):
		result.Ending = EndByVisitor
	case w.visitorErr != nil:
		return result, w.visitorErr
	case errors.Is(err, errArrived):
		result.Ending, result.To = EndOfBacklog, max(result.To, until)
	case errors.Is(err, errByteLimit):
		result.Ending = EndAtBytes
	case errors.Is(err, errTimeLimit):
		result.Ending = EndAtTime
	default:
		return result, err
	}
	return result, nil
}

// follow streams a new copy of the slot into w, and returns why that ended.
func (b *backlogReader) follow(ctx context.Context, w *walker, encoding string) error {
	sender, err := b.held, error(nil)
	if sender == nil {
		if sender, err = b.copySlot(ctx); err != nil {
			return orCause(ctx, err)
		}
		defer sender.close()
	}
	if err = b.start(ctx, sender, w, encoding); err != nil {
		return orCause(ctx, err)
	}

	r := &receiver{conn: sender.PgConn, timeout: b.stream.Limits.Timeout, interval: backlogTick, position: w.result.From, until: w.until}
	answered := time.Now()
	r.handle = func(data []byte) (catalog.LSN, error) {
		// With a slow visitor, what is buffered can last for many ticks.
		err := ctx.Err()
		if err == nil && time.Since(answered) > time.Second {
			answered, err = time.Now(), r.sendStatus(false)
		}
		if err != nil {
			return 0, err
		}
		return w.handle(data)
	}
	for err == nil {
		err = r.receive(ctx)
		// The log may be flushed up to the middle of a record, where no position ever gets.
		if err == nil && slices.Contains(b.guard.latest.Load().Waiting, sender.PID()) {
			err = r.finish()
		}
	}
	w.result.To = max(w.result.To, r.position)
	if e := decodingError(err, w.current); e != nil && w.visitorErr == nil {
		return e
	}
	return orCause(ctx, err)
}

func (b *backlogReader) start(ctx context.Context, sender *slotCopy, w *walker, encoding string) error {
	ctx, cancel := context.WithTimeout(ctx, b.stream.Limits.Timeout)
	defer cancel()
	from := max(w.result.From, sender.confirmed)
	if w.result.From, w.result.To = from, from; from >= w.until {
		return errArrived
	}
	if encoding != "" {
		if _, err := query(ctx, sender.PgConn, "SET client_encoding = "+ident.Literal(encoding)); err != nil {
			return fmt.Errorf("ask for the subscriber's encoding: %w", err)
		}
	}
	version, when := b.guard.latest.Load().Version, atCommit
	if b.source.Slot.TwoPhase && version >= 15_00_00 {
		when = atPrepare
	}
	return sender.start(ctx, from, when, b.stream, version)
}

// orCause returns why ctx has ended, if err is only the echo of that.
func orCause(ctx context.Context, err error) error {
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		<-ctx.Done() // a socket can notice first
	}
	if ctx.Err() != nil && !errors.Is(err, errArrived) {
		return context.Cause(ctx)
	}
	return err
}

// contextLSN finds the position in an error's context, in any language.
var contextLSN = regexp.MustCompile(`(?s)pgoutput.*?([0-9A-F]{1,8}/[0-9A-F]{1,8})`)

// decodingError returns err as a DecodingError, or nil unless the publisher
// raised it over what it decoded, rather than over this connection or moment.
func decodingError(err error, current Commit) *DecodingError {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || pgErr.SeverityUnlocalized != "ERROR" {
		return nil
	}
	// Connection, deadlock, resources, lock, operator, and files.
	passing := []string{"08", "40", "53", codeLockNotAvailable, "57", "58"}
	if slices.ContainsFunc(passing, func(class string) bool { return strings.HasPrefix(pgErr.Code, class) }) {
		return nil
	}
	e := &DecodingError{Message: pgErr.Message, Code: pgErr.Code, Commit: current}
	if match := contextLSN.FindStringSubmatch(pgErr.Where); match != nil {
		_ = e.LSN.UnmarshalText([]byte(match[1])) // the pattern admits nothing else
	}
	return e
}
