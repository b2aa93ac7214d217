package oracle

import (
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
)

var (
	// undoable rules compare the two sides' definitions. If one is gone and the
	// subscriber is as it was, the publisher has gone back to what that accepts.
	undoable = []diff.RuleName{
		"missing-table", "missing-column", "missing-partition", "required-column", "narrower-type", "lossy-type", "generated-on-subscriber",
		"generated-differs", "stricter-not-null", "stricter-check", "stricter-domain", "stricter-unique", "table-not-subscribed",
	}
	// aboutRows rules say that rows are wrong or missing already.
	aboutRows = []diff.RuleName{"rows-differ", "values-differ", "lost-changes", "sync-failing"}
)

// target is a table in which a write would exercise a finding's object.
type target struct {
	diff.Mirror
	// within, if set, is the partition that the row must be in.
	within catalog.Name
	// column, if set, must have a value, or with null must have none.
	column string
	null   bool
}

// lineage returns a table and those that it is a partition of.
func lineage(snap *catalog.Snapshot, name catalog.Name) (names []catalog.Name) {
	for t := snap.Table(name); t != nil; t = snap.Table(t.PartitionOf) {
		names = append(names, t.Name)
	}
	return names
}

// targets returns the tables that the exhibit's subject is, is part of, or as a
// type is used in. For a finding about the link itself, that is all of them.
func (s *Session) targets(f diff.Finding, subject Table) (targets []target) {
	pub, sub := s.Link.Publisher, s.Link.Subscriber
	name := s.nameNow(subject)
	above := slices.Concat(lineage(pub, name), lineage(sub, name))
	for _, m := range s.mirrors {
		t := target{Mirror: m}
		typed := slices.IndexFunc(m.Columns, func(column string) bool { return m.From.Column(column).Type.Name == name })
		switch {
		case subject.Name.IsZero():
			if s.Link.Include != nil && !s.Link.Include(m.From.Name) {
				continue
			}
		case slices.Contains(above, m.From.Name) || slices.Contains(lineage(pub, m.From.Name), name):
			if pub.Table(name) != nil {
				t.within = name
			}
			for _, c := range subject.Columns {
				if now := subject.nameIn(m, c); slices.Contains(m.Columns, now) {
					t.column, t.null = now, f.Rule == "stricter-not-null" && !m.From.Column(now).NotNull
				}
			}
		case typed >= 0:
			t.column = m.Columns[typed]
		default:
			continue
		}
		targets = append(targets, t)
	}
	return targets
}

// withTablesOf adds the tables that the mutations have changed.
func (s *Session) withTablesOf(mutations []Mutation, targets []target) []target {
	for _, mutation := range mutations {
		for _, table := range mutation.Tables {
			if m, ok := s.mirror(s.nameNow(table)); ok && !slices.ContainsFunc(targets, func(t target) bool { return t.From == m.From }) {
				targets = append(targets, target{Mirror: m})
			}
		}
	}
	return targets
}

// operations returns the kinds of change of which one exercises a finding, or
// nil if any that writes a row does.
func operations(f diff.Finding) (kinds []catalog.Operation) {
	if f.Rule == "required-column" || f.Rule == "failing-default" {
		return []catalog.Operation{catalog.Insert}
	}
	// The suggested rerun begins with them: "UPDATE or DELETE a row of …".
	for word := range strings.FieldsSeq(f.Rerun) {
		switch kind := catalog.Operation(strings.ToLower(strings.TrimSuffix(word, ","))); kind {
		case catalog.Insert, catalog.Update, catalog.Delete, catalog.Truncate:
			kinds = append(kinds, kind)
		case "or", "and":
		default:
			if slices.Contains(kinds, catalog.Insert) && f.When != diff.SomeOperations {
				return nil
			}
			return kinds
		}
	}
	return kinds
}

// exercises reports whether a mutation tries what the finding was about.
func (s *Session) exercises(m *Mutation, f diff.Finding, subject Table) bool {
	kinds := operations(f)
	if kinds == nil {
		kinds = []catalog.Operation{catalog.Insert, catalog.Update}
	}
	for _, t := range s.targets(f, subject) {
		for _, table := range m.Tables {
			if table.Name == t.From.Name && (slices.Contains(kinds, catalog.Truncate) && table.Counts[catalog.Truncate] > 0 ||
				slices.ContainsFunc(table.Rows, func(row Row) bool {
					sent, carried := row.Digests[t.column]
					return slices.Contains(kinds, row.Operation) && (t.column == "" || row.Operation == catalog.Delete || carried && (sent == "") == t.null)
				})) {
				return true
			}
		}
	}
	return false
}

// Suggest returns a write that would prove a finding's repair, or "" if it takes more.
func (s *Session) Suggest(f diff.Finding, e *Exhibit) string {
	targets := s.targets(f, e.Subject)
	switch {
	case e.damaged(f):
		return ""
	case f.Transaction == nil:
		return f.Rerun
	case len(targets) != 1: // its own suggestion is the transaction that waited
		return "write to any published table"
	case targets[0].column == "" || targets[0].null:
		return "INSERT a row into " + targets[0].From.Name.String() + ", like the one that failed"
	}
	return "INSERT a row into " + targets[0].From.Name.String() + " with a value in " + ident.Quote(targets[0].column)
}

// damaged reports whether rows are known to have gone wrong, which no one write disproves.
func (e *Exhibit) damaged(f diff.Finding) bool {
	return e.Lost || slices.Contains(aboutRows, f.Rule) || e.Reproduced && f.Impact == diff.Diverges
}
