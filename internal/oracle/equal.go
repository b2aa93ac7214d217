package oracle

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/rows"
)

// leastBudget is how long tables may be compared, unless the deadline allows more.
const leastBudget = 30 * time.Second

func differs(r diff.RowReport) bool { return r.Missing+r.Extra+r.Changed > 0 }

// compare compares those of the tables that this session has not, within one budget.
func (s *Session) compare(ctx context.Context, tables []catalog.Name) error {
	wanted := map[catalog.Name]bool{}
	for _, name := range tables {
		if _, done := s.compared[name]; !done {
			wanted[name] = true
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	link := s.Link
	link.Include = func(name catalog.Name) bool { return wanted[name] }
	reports, err := rows.Compare(ctx, link, s.Publisher, s.Subscriber, rows.Options{
		Budget: max(leastBudget, time.Until(s.Deadline)), Keys: s.ShowValues, Halted: s.halt() != nil,
	})
	if s.compared == nil {
		s.compared = map[catalog.Name]diff.RowReport{}
	}
	for _, r := range reports {
		s.compared[r.Table] = r
	}
	return err
}

// equalRows compares a table, and tallies what differs or could not be read.
func (s *Session) equalRows(ctx context.Context, table catalog.Name, t *tally) (diff.RowReport, error) {
	err := s.compare(ctx, []catalog.Name{table})
	r := s.compared[table]
	t.unsubscribed(s, table)
	if t.costly = true; differs(r) {
		t.lose(s, table, "of its rows, ", int(r.Missing), int(r.Extra), int(r.Changed), slices.Sorted(maps.Keys(r.Columns)))
		for _, key := range r.Keys {
			add(&t.keys, table.String()+": "+key)
		}
	} else if r.Unchecked != "" {
		t.await("the rows of %s were not all compared: %s", table, r.Unchecked)
	}
	return r, err
}

// byRows passes if every row of the tables is equal.
func (s *Session) byRows(ctx context.Context, mirrors []diff.Mirror) (Answer, error) {
	var t tally
	var names []catalog.Name
	for _, m := range mirrors {
		names = append(names, m.From.Name)
	}
	if err := s.compare(ctx, names); err != nil {
		return Answer{}, err
	}
	total := 0
	for _, name := range names {
		r, err := s.equalRows(ctx, name, &t)
		if err != nil {
			return Answer{}, err
		}
		if total += int(r.Compared); !r.Whole && r.Unchecked == "" {
			t.await("only %d of about %d rows of %s were compared in the time", r.Compared, r.Estimated, name)
			add(&t.advice, "A longer --wait gives the comparison more time.")
		}
	}
	where := english.Plural(len(names), "table", "")
	if len(names) == 1 {
		where = names[0].String()
	}
	a := s.grade(&t, "The repair")
	switch {
	case t.losses != nil:
		a.Detail = "The rows of " + where + " differ."
	case t.awaited == "":
		a.Proof = answer(incident.RowMatches, "Both sides have the same rows in %s: %d compared.", where, total).Proof
	}
	return a, nil
}
