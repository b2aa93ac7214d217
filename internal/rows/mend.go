package rows

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/peek"
)

// The errors of [Mend] that a caller can act on.
var (
	// ErrNotCatchingUp means that the subscription has to be repaired first.
	ErrNotCatchingUp = errors.New("the subscriber is not catching up")
	// ErrDestructive means that rows would have to be deleted or overwritten.
	ErrDestructive = errors.New("rows would be deleted or overwritten")
	// ErrBusy means that some rows are left, and that another try may mend them.
	ErrBusy = errors.New("rows were locked, or written all the time")
	// ErrNotKept means that the subscriber's schema has to be repaired first.
	ErrNotKept = errors.New("the subscriber does not keep the publisher's values")
)

// maxSweeps bounds how often a table is gone through, if each time finds more to mend.
const maxSweeps = 6

// Mending says what [Mend] may change.
type Mending struct {
	// Table is the name of one of the link's mirrors.
	Table catalog.Name
	// Columns, if set, are the only ones to write, in rows that both sides have.
	// Otherwise rows are also inserted and deleted. So they are if a column is part
	// of the key, or if there is no key and the other columns do not match the rows up.
	Columns []string
	// Save takes each row, and has it on disk, before it is deleted or a value other
	// than NULL is overwritten. If it is nil, that fails with [ErrDestructive].
	Save SaveFile
	// From is the last position that Checkpoint was given, or nil to begin.
	From []byte
	// Checkpoint, if set, is told each position up to which the work is committed.
	// A position can hold a key.
	Checkpoint func(position []byte) error
	// Progress, if set, is told how many of about how many rows are done.
	Progress func(done, total int64)
	// Patience is how long rows that are locked or in motion are tried. The default is 20 s.
	Patience time.Duration
}

// Mended counts the rows that were written.
type Mended struct{ Inserted, Updated, Deleted int64 }

// mender is the mending of one table, under way.
type mender struct {
	*table
	job    Mending
	canon  canon
	mended Mended
	// pairing is set while a keyless table's rows are matched up by the columns
	// that are not to be written, and fillOnly where only NULLs may be overwritten.
	pairing, fillOnly bool
	// batch is how many rows the next transaction takes, and advanced when one last got somewhere.
	batch    int
	advanced time.Time
	// blocked has rows whose values another row holds in a unique index, and busy counts those given up on.
	blocked []*suspect
	busy    int
	// beforeCommit, if set, is called when a batch is written and not yet checked.
	beforeCommit func()
}

// Mend makes a table of the subscriber equal to the publisher's, in batches, beside
// the running apply worker. It only reads the publisher, and fires no ordinary trigger.
// It ends once it has gone through the whole table and found nothing to write. After
// an error, the counts are those of the batches that were committed.
func Mend(ctx context.Context, link diff.Link, pub, sub *pgx.Conn, job Mending) (Mended, error) {
	m, err := newMender(ctx, link, both[*pgx.Conn]{pub, sub}, job)
	if err != nil {
		return Mended{}, fmt.Errorf("mend %s: %w", job.Table, err)
	}
	if err := m.mend(ctx); err != nil {
		return m.mended, fmt.Errorf("mend %s: %w", job.Table, err)
	}
	return m.mended, nil
}

func newMender(ctx context.Context, link diff.Link, conns both[*pgx.Conn], job Mending) (*mender, error) {
	mirrors := link.Mirrors()
	i := slices.IndexFunc(mirrors, func(m diff.Mirror) bool { return m.From.Name == job.Table })
	switch {
	case i < 0:
		return nil, errors.New("it is not a table that both sides have and that is replicated, or its initial copy is under way")
	case mirrors[i].Returns:
		return nil, errors.New("the publisher subscribes to it in turn, so its own rows would change")
	case link.Publisher.Server.Standby && (link.Slot() == nil || !link.Slot().Active):
		return nil, errors.New("the publisher is a standby that the subscription does not read from, so its rows may be stale")
	}
	if job.Patience == 0 {
		job.Patience = 20 * time.Second
	}
	m := &mender{job: job, canon: canon{both[*catalog.Snapshot]{link.Publisher, link.Subscriber}}, batch: batchRows}
	mirror, err := m.narrow(mirrors[i])
	if err != nil {
		return nil, err
	}
	if err := catalog.Deparse(ctx, conns[publisher], slices.Values(mirror.Filters)); err != nil {
		return nil, err
	}
	m.table = &table{run: &run{Options: Options{Progress: job.Progress}, link: link, conns: conns}, queries: newQueries(m.canon.snaps, mirror)}
	return m, nil
}

// narrow leaves of a mirror what the job is about. The subscriber's formulas are not ours to write.
func (m *mender) narrow(mirror diff.Mirror) (diff.Mirror, error) {
	named := m.job.Columns
	for _, name := range named {
		if !slices.Contains(mirror.Columns, name) {
			return mirror, fmt.Errorf("column %s is not one that both sides have and that is replicated", ident.Quote(name))
		}
		if mirror.To.Column(name).Computed() {
			return mirror, fmt.Errorf("%w: it computes %s itself", ErrNotKept, ident.Quote(name))
		}
	}
	isKey := func(name string) bool { return slices.Contains(mirror.Key, name) }
	partly := len(named) > 0 && mirror.Key != nil && !slices.ContainsFunc(named, isKey)
	mirror.Columns = slices.DeleteFunc(mirror.Columns, func(name string) bool {
		return !isKey(name) && (mirror.To.Column(name).Computed() || partly && !slices.Contains(named, name))
	})
	if partly {
		m.fillOnly = mirror.MayDiffer
		mirror.MayLack, mirror.MayExceed, mirror.MayDiffer = true, true, false
	}
	return mirror, nil
}

func (m *mender) mend(ctx context.Context) error {
	start, err := m.resume()
	if err != nil {
		return err
	}
	if len(m.job.Columns) > 0 && m.Key == nil {
		if err := m.pairUp(ctx); err != nil {
			return err
		}
	}
	return m.converge(ctx, start)
}

// converge sweeps the table until a whole sweep writes nothing.
func (m *mender) converge(ctx context.Context, start chunk) error {
	for range maxSweeps {
		before := m.mended
		if err := m.sweep(ctx, start); err != nil {
			return err
		}
		switch {
		case m.mended != before || start.from != nil:
		case m.busy > 0 && !m.pairing:
			return fmt.Errorf("%w: %d still differ", ErrBusy, m.busy)
		default:
			return nil
		}
		// What follows is a check, which should neither take the bar back nor move the position.
		start, m.Progress, m.job.Checkpoint = chunk{}, nil, nil
	}
	if m.pairing {
		return nil
	}
	return fmt.Errorf("%w: new differences arose %d times over, so their cause is still there", ErrBusy, maxSweeps)
}

func (m *mender) sweep(ctx context.Context, start chunk) error {
	if err := patiently(ctx, func() error { return m.plan(ctx, start) }); err != nil {
		return err
	}
	m.total, m.busy = m.report.Estimated, 0
	for _, c := range m.todo {
		if err := patiently(ctx, func() error { return m.mendRange(ctx, c) }); err != nil {
			return err
		}
		if err := m.checkpoint(c); err != nil {
			return err
		}
	}
	return m.unblock(ctx)
}

func (m *mender) mendRange(ctx context.Context, c chunk) error {
	parts, rows, err := m.differing(ctx, c)
	if err != nil {
		return err
	}
	end := m.done + rows
	for _, part := range parts {
		suspects, err := m.suspects(ctx, part)
		if err != nil {
			return err
		}
		if err := m.settleAll(ctx, part, suspects, func(n int) { m.advance(min(int64(n), end-m.done)) }); err != nil {
			return err
		}
	}
	m.advance(end - m.done)
	return nil
}

// patiently tries again, for some seconds, what gave way to a lock.
func patiently(ctx context.Context, do func() error) error {
	const tries = 20
	for try := 1; ; try++ {
		err := do()
		if try == tries || errors.Is(err, peek.ErrBadValue) || !errors.Is(err, peek.ErrGaveUp) && !errors.Is(err, errGaveWay) {
			return err
		}
		if err := pause(ctx, try); err != nil {
			return err
		}
	}
}
