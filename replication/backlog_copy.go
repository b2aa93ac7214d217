package replication

import (
	"context"
	"fmt"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

// writeTime is less than a walsender may be idle.
const writeTime = 15 * time.Second

// slotCopy is a walsender whose slot is a copy of the subscription's.
type slotCopy struct {
	*walsender
	confirmed catalog.LSN
}

func (b *backlogReader) copySlot(ctx context.Context) (*slotCopy, error) {
	b.passes++
	sender, err := openWalsender(ctx, b.stream, b.name, fmt.Sprintf("%s_%d", b.name, b.passes))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, b.stream.Limits.Timeout)
	defer cancel()
	confirmed, err := sender.copy(ctx, b.config.Slot)
	if err != nil {
		err = orCause(ctx, sourceReasons.explain("read "+ident.Printable(b.config.Slot), err))
		sender.close()
		return nil, err
	}
	return &slotCopy{sender, confirmed}, nil
}

// readWritten copies the slot, lets the caller write, and reads up to the end of that.
func (b *backlogReader) readWritten(ctx context.Context, visitor Visitor) (_ Backlog, err error) {
	if b.held, err = b.copySlot(ctx); err != nil {
		return Backlog{}, err
	}
	defer b.held.close()
	writing, cancel := context.WithTimeout(ctx, writeTime)
	defer cancel()
	if b.config.From, err = b.config.Write(writing); err != nil {
		return Backlog{}, err
	}
	asking, cancel := context.WithTimeout(ctx, b.stream.Limits.Timeout)
	defer cancel()
	now, err := readPublisher(asking, b.held.PgConn, b.config.Slot)
	if err != nil {
		return Backlog{}, fmt.Errorf("look for the end of the log: %w", err)
	}
	b.source.Flushed = now.Flushed
	return b.pass(ctx, visitor, "", now.Flushed, b.config.MaxTime)
}
