package rows

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// edit is one write: an insert has no to, and a delete no from.
type edit struct {
	// of has the suspect, or the two that a pair comes from.
	of []*suspect
	// from is the publisher's row, and to the subscriber's.
	from, to *row
	// columns are those that an update writes.
	columns []int
	values  []*string
}

// destroys reports whether the subscriber loses a value.
func (e edit) destroys() bool {
	return e.from == nil || e.to != nil && slices.ContainsFunc(e.columns, func(i int) bool { return e.to.columns[i] != 0 })
}

// roundSize is how many suspects are looked at together: fewer, where rows have many columns.
func (m *mender) roundSize() int { return min(10_000, 400_000/(1+len(m.Columns))) }

// settleAll works at the suspects until each is mended, found equal or set aside.
func (m *mender) settleAll(ctx context.Context, c chunk, queue []*suspect, settled func(int)) error {
	m.advanced = time.Now()
	for idle := 0; len(queue) > 0; idle++ {
		n := min(len(queue), m.roundSize())
		edits, again, err := m.judge(ctx, c, queue[:n])
		if err != nil {
			return err
		}
		left, err := m.apply(ctx, edits)
		if err != nil {
			return err
		}
		if again = distinct(append(again, left...)); len(again) < n {
			m.advanced, idle = time.Now(), 0
			settled(n - len(again))
		}
		if queue = append(queue[n:], again...); time.Since(m.advanced) > m.job.Patience {
			if m.busy += len(queue); m.busy > enough { // the table is locked, and so are the ranges to come
				return fmt.Errorf("%w: at least %d still differ", ErrBusy, m.busy)
			}
			return nil
		}
		if err := pause(ctx, idle); err != nil {
			return err
		}
	}
	return nil
}

func distinct(suspects []*suspect) []*suspect {
	seen := map[string]bool{}
	return slices.DeleteFunc(suspects, func(s *suspect) (twice bool) {
		twice, seen[s.id] = seen[s.id], true
		return twice
	})
}

// judge returns the edits that the suspects need, and those to look at again.
//
// It looks at the subscriber, then at the publisher, waits until the subscriber has
// passed that point, and looks at both again. If neither side's rows under an id were
// written meanwhile, no change to them was in flight, and a difference is there to stay.
func (m *mender) judge(ctx context.Context, c chunk, suspects []*suspect) (edits []edit, again []*suspect, err error) {
	var before, after both[map[string]holding]
	if before[subscriber], err = m.look(ctx, subscriber, c, suspects); err != nil {
		return nil, nil, err
	}
	if err := m.awaitCommits(ctx, stallAfter); err != nil {
		return nil, nil, err
	}
	if before[publisher], err = m.look(ctx, publisher, c, suspects); err != nil {
		return nil, nil, err
	}
	if caughtUp, err := m.catchUp(ctx, true); err != nil {
		return nil, nil, err
	} else if !caughtUp {
		return nil, nil, ErrNotCatchingUp
	}
	for _, side := range []int{subscriber, publisher} {
		if after[side], err = m.look(ctx, side, c, suspects); err != nil {
			return nil, nil, err
		}
	}
	for _, s := range suspects {
		sent, kept := before[publisher][s.id], after[subscriber][s.id]
		looks := [4]holding{before[subscriber][s.id], sent, kept, after[publisher][s.id]}
		switch streamed := looks[0].stamp != kept.stamp; {
		case !m.drifted(sent.state, kept.state):
		case !streamed && sent.stamp == looks[3].stamp:
			more := m.edits(s, sent, kept)
			if edits = append(edits, more...); !m.pairing && len(more) > 0 && max(sent.rows, kept.rows) > 1 {
				again = append(again, s) // not all twins may have been listed
			}
		case streamed && m.Key != nil && !slices.ContainsFunc(looks[:], func(h holding) bool { return h.rows != 1 }):
			if done, err := m.mendHot(ctx, s, looks); err != nil {
				return nil, nil, err
			} else if !done {
				again = append(again, s)
			}
		default:
			again = append(again, s)
		}
	}
	if m.pairing {
		edits = m.pairs(edits)
	}
	return edits, again, nil
}

// edits returns what makes the subscriber's rows under an id those of the publisher.
func (m *mender) edits(s *suspect, sent, kept holding) (edits []edit) {
	of := []*suspect{s}
	for i := range min(sent.rows-kept.rows, int64(len(sent.listed))) {
		edits = append(edits, edit{of: of, from: &sent.listed[i]})
	}
	if sent.rows == 1 && kept.rows > 1 { // the subscriber has a key twice: a row that is right stays
		wrong := func(r row) int { return len(m.unequal(sent.listed[0], r)) }
		slices.SortStableFunc(kept.listed, func(a, b row) int { return wrong(b) - wrong(a) })
		kept.listed = kept.listed[:len(kept.listed)-1]
	}
	for i := range min(kept.rows-sent.rows, int64(len(kept.listed))) {
		edits = append(edits, edit{of: of, to: &kept.listed[i]})
	}
	if sent.rows == kept.rows {
		if columns := m.unequal(sent.listed[0], kept.listed[0]); columns != nil {
			edits = append(edits, edit{of: of, from: &sent.listed[0], to: &kept.listed[0], columns: columns})
		}
	}
	return edits
}

// unequal returns the columns in which a subscriber's row differs, and may be written.
func (m *mender) unequal(from, to row) (columns []int) {
	for i := range m.Columns {
		if from.columns[i] != to.columns[i] && (!m.fillOnly || to.columns[i] == 0) {
			columns = append(columns, i)
		}
	}
	return columns
}

// pairUp mends the job's columns in a keyless table. Rows that are alike in the
// other columns stand in for each other, and so keep the subscriber's own columns.
func (m *mender) pairUp(ctx context.Context) error {
	whole := m.queries
	defer func() { m.queries, m.pairing, m.fillOnly, m.done = whole, false, false, 0 }()
	paired := *whole
	paired.MayLack, paired.MayExceed = false, false
	for side, columns := range whole.columns {
		var others []string
		for i, name := range m.Columns {
			if !slices.Contains(m.job.Columns, name) {
				others = append(others, columns[i])
			}
		}
		paired.group[side] = hashOf(others...)
	}
	m.queries, m.pairing, m.fillOnly = &paired, true, whole.MayLack || whole.MayExceed
	return m.converge(ctx, chunk{})
}

// pairs makes an update of each insert and delete that are alike outside the job's columns, and drops the rest.
func (m *mender) pairs(edits []edit) (updates []edit) {
	others := func(r *row) string {
		hashes := slices.Clone(r.columns)
		for _, name := range m.job.Columns {
			hashes[slices.Index(m.Columns, name)] = 0
		}
		return fmt.Sprint(hashes)
	}
	surplus := map[string][]edit{}
	for _, e := range edits {
		if e.from == nil {
			surplus[others(e.to)] = append(surplus[others(e.to)], e)
		}
	}
	for _, e := range edits {
		if e.to != nil || len(surplus[others(e.from)]) == 0 {
			continue
		}
		partners := surplus[others(e.from)]
		surplus[others(e.from)] = partners[1:]
		if columns := m.unequal(*e.from, *partners[0].to); columns != nil {
			updates = append(updates, edit{of: slices.Concat(e.of, partners[0].of), from: e.from, to: partners[0].to, columns: columns})
		}
	}
	return updates
}
