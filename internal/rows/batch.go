package rows

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/schemalag/schemalag/internal/peek"
)

const (
	// batchRows and batchBytes bound one transaction. A larger row goes alone.
	batchRows, batchBytes = 1000, 4 << 20
	// A batch of at most fewRows that a unique index refuses is set aside whole.
	// All that are set aside go into one transaction, of at most swapBytes.
	fewRows, swapBytes = 8, 32 << 20
)

// fitting returns how many of the first edits fit into a transaction.
func fitting(edits []edit, rows int, bytes int64) int {
	for n, e := range edits {
		for _, r := range []*row{e.from, e.to} {
			if r != nil {
				bytes -= r.size
			}
		}
		if n == rows || n > 0 && bytes < 0 {
			return n
		}
	}
	return len(edits)
}

func suspectsOf(edits []edit) (suspects []*suspect) {
	for _, e := range edits {
		suspects = append(suspects, e.of...)
	}
	return suspects
}

// apply writes the edits in batches, which shrink after a failure and grow after a
// success. It returns the suspects to look at again.
func (m *mender) apply(ctx context.Context, edits []edit) (again []*suspect, err error) {
	for len(edits) > 0 {
		n := fitting(edits, m.batch, batchBytes)
		moved, err := m.commit(ctx, edits[:n], false)
		switch conflict, gaveWay := errors.Is(err, errConflict), errors.Is(err, errGaveWay); {
		case err == nil:
			again, m.batch = append(again, suspectsOf(moved)...), min(batchRows, m.batch+m.batch/2+1)
		case conflict && n > fewRows, gaveWay && n > 1:
			m.batch = n / 2
			continue
		case conflict:
			if m.blocked = append(m.blocked, suspectsOf(edits[:n])...); len(m.blocked) > m.roundSize() {
				return nil, tooManyBlocked(err)
			}
		case gaveWay && time.Since(m.advanced) > m.job.Patience:
			return append(again, suspectsOf(edits)...), nil
		case gaveWay:
			again = append(again, edits[0].of...)
		default:
			return nil, err
		}
		edits = edits[n:]
	}
	return again, nil
}

func tooManyBlocked(cause error) error {
	return fmt.Errorf("%w, in more rows than one transaction can exchange: drop the index for the time, or copy the table again", cause)
}

// unblock writes the rows that a unique index refused, all at once: by now, only
// they themselves can hold each other's values.
func (m *mender) unblock(ctx context.Context) error {
	queue := distinct(m.blocked)
	m.blocked = nil
	for began, try := time.Now(), 0; len(queue) > 0; try++ {
		if time.Since(began) > m.job.Patience {
			m.busy += len(queue)
			return nil
		}
		edits, again, err := m.judge(ctx, chunk{}, queue)
		if err != nil {
			return err
		}
		if fitting(edits, len(edits), swapBytes) < len(edits) {
			return tooManyBlocked(errConflict)
		}
		moved, err := m.commit(ctx, edits, true)
		switch {
		case err == nil:
			queue = distinct(append(again, suspectsOf(moved)...))
		case errors.Is(err, errConflict) && (try < 2 || m.busy > 0): // the row in the way may have been in motion
		case !errors.Is(err, errGaveWay):
			return err
		}
		if err := pause(ctx, try); err != nil {
			return err
		}
	}
	return nil
}

// commit writes edits in one transaction, and returns those that it left out as their rows had moved on.
//
// The publisher is read again after the writing. If its rows are still the same, any
// change to them comes later in the stream, and the apply worker waits for our commit.
func (m *mender) commit(ctx context.Context, edits []edit, swap bool) (moved []edit, err error) {
	wanted := make([]bool, len(m.Columns))
	inserts := slices.ContainsFunc(edits, func(e edit) bool { return e.to == nil })
	for _, e := range edits {
		for _, i := range e.columns {
			wanted[i] = true
		}
	}
	values, err := m.fetch(ctx, edits, func(i int) bool { return inserts || wanted[i] })
	if err != nil {
		return nil, err
	}
	var ready []edit
	for _, e := range edits {
		current := true
		if e.from != nil {
			e.values, current = values[e.from.place]
		}
		if current {
			ready = append(ready, e)
		} else {
			moved = append(moved, e)
		}
	}
	if ready == nil {
		return moved, nil
	}
	err = m.transact(ctx, len(ready) > 1 && !swap, func(w *writer) ([]edit, error) {
		written, err := m.write(ctx, w, ready, swap)
		if err != nil {
			return nil, err
		}
		if m.beforeCommit != nil {
			m.beforeCommit()
		}
		return written, m.confirm(ctx, written)
	})
	return moved, err
}

// confirm gives way unless the edits' sources are still the publisher's current rows.
func (m *mender) confirm(ctx context.Context, edits []edit) error {
	// The standby that a commit waits for may be the apply worker, which may wait for us.
	err := m.awaitCommits(ctx, 5*commitGrace)
	var current map[place][]*string
	if err == nil {
		current, err = m.fetch(ctx, edits, func(int) bool { return false })
	}
	if errors.Is(err, errUncommitted) || errors.Is(err, peek.ErrGaveUp) ||
		err == nil && slices.ContainsFunc(edits, func(e edit) bool { return e.from != nil && current[e.from.place] == nil }) {
		return errGaveWay
	}
	return err
}

// transact runs do in a transaction, and commits the edits that it returns, once what they destroy is saved.
func (m *mender) transact(ctx context.Context, brief bool, do func(*writer) ([]edit, error)) error {
	var edits []edit
	err := transact(ctx, m.conns[subscriber], ActorOf(m.link, m.To), brief, func(w *writer) (err error) {
		if edits, err = do(w); err != nil || w.lost.Len() == 0 {
			return err
		}
		if m.job.Save == nil {
			return ErrDestructive
		}
		return flush(m.job.Save, &w.lost)
	})
	if err != nil {
		return err
	}
	m.advanced = time.Now()
	for _, e := range edits {
		switch {
		case e.to == nil:
			m.mended.Inserted++
		case e.from == nil:
			m.mended.Deleted++
		default:
			m.mended.Updated++
		}
	}
	return nil
}
