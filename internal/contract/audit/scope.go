package audit

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/ident"
)

// scope is which of a table's rows are read.
type scope struct {
	// whole is set for all of them. Otherwise they are the most recent, by the column by or the primary key.
	whole bool
	by    string
	// enough is set where the promise is about recent rows, so that these settle it.
	enough bool
}

func (r *reading) sample(s scope, columns ...string) Sample {
	return Recent(r.table, s.by, r.run.Rows, columns...)
}

// from returns the FROM item for a scope. It asks for no more columns than it must, as the role may lack the others.
func (r *reading) from(s scope, columns []string) string {
	if s.whole {
		return r.table.Name.String()
	}
	if len(columns) == 0 {
		columns = r.sample(s).By
	}
	return fmt.Sprintf("(%s) AS %s", r.sample(s, slices.Compact(slices.Sorted(slices.Values(columns)))...).SQL, ident.Quote(r.table.Name.Name))
}

// scopes returns what to read, each for when the one before it takes too long.
func (r *reading) scopes() []scope {
	var scopes []scope
	if !r.tooLong {
		scopes = append(scopes, scope{whole: true})
	}
	if by := r.recentBy(); by != "" {
		if scopes = append(scopes, scope{by: by}); !r.sample(scope{by: by}).Sorts {
			return scopes
		}
	}
	return append(scopes, scope{})
}

func (r *reading) recentBy() string {
	if by := r.of.Table.RecentBy; by != "" && !r.lacks(r.of, contract.Place{}, []string{by}) {
		return by
	}
	return ""
}

// eventScopes is for payloads. Old events keep the form of their day, so only the recent ones
// count, where something tells them: a key that is no number or time, such as a UUID, does not.
func (r *reading) eventScopes() []scope {
	key := primaryKey(r.table)
	switch by := r.recentBy(); {
	case by != "":
		return []scope{{by: by, enough: true}, {}}
	case len(key) == 1 && (r.typeOf(key[0]).isNumber() || r.typeOf(key[0]).isMoment()):
		return []scope{{enough: true}}
	}
	return r.scopes()
}

// among says which rows were counted, as in "3 of the 12 rows on the subscriber".
func (r *reading) among(n int64, t tally) string {
	return fmt.Sprintf("%s of %s on the %s", humanize.Comma(n), r.rowsRead(t), r.side)
}

func (r *reading) rowsRead(t tally) string {
	s := r.sample(t.scope)
	if t.whole || t.by == "" && t.rows < int64(s.limit) {
		return "the " + english.Plural(int(t.rows), "row", "")
	}
	s.limit = int(t.rows)
	return s.String()
}

// noteRead says in one note which rows were read.
func (r *reading) noteRead() {
	switch events, values := r.events.counts != nil, r.values.counts != nil; {
	case events && values && r.events.rows < r.values.rows:
		r.note("%s: read %s on the %s; the events were checked in %s.", r.table.Name, r.rowsRead(r.values), r.side, r.rowsRead(r.events))
	case values:
		r.note("%s: read %s on the %s.", r.table.Name, r.rowsRead(r.values), r.side)
	case events:
		r.note("%s: the events were checked in %s on the %s.", r.table.Name, r.rowsRead(r.events), r.side)
	}
}

// reportUnsettled keeps a pass in part from looking like a whole one.
func (r *reading) reportUnsettled() {
	if r.unsettled == nil {
		return
	}
	const shown = 5
	list := r.unsettled
	if len(list) > shown {
		list = append(slices.Clone(list[:shown]), fmt.Sprintf("%d more", len(list)-shown))
	}
	probe := "Raise --contract-timeout, or accept the partial check with schemalag ack."
	if by := r.recentBy(); by != "" && r.sample(scope{by: by}).Sorts && r.table.IsTable() {
		probe += fmt.Sprintf(" An index on %s lets the most recent rows be found.", ident.Quote(by))
	}
	r.add(r.Unchecked(r.of, contract.Place{}, fmt.Sprintf("%s could not be read whole within %s on the %s, so %s were read. These neither break nor settle the promises on %s.",
		r.table.Name, r.run.Timeout, r.side, r.sample(r.part), english.WordSeries(list, "and")), probe))
}
