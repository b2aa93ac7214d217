package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/ident"
)

// mapping is one line of a payload column's mapper.
type mapping struct {
	contract.Mapping
	// of is the payload's column, which every finding about the mapping is on.
	of contract.Subject
	// table is the filled column's.
	table catalog.Name
	// key is the one that it reads. It is nil for SQL that reads several, or none that shows.
	key keyPath
}

func (s *survey) mappings(of contract.Subject) []mapping {
	var all []mapping
	for _, m := range of.Column.Mapper {
		table := s.Find(cmp.Or(m.Table, of.Table.Name))
		all = append(all, mapping{m, of, table, nil})
		if read := keysRead(m, of.Column.Name); len(read) == 1 && len(read[0]) > 0 {
			all[len(all)-1].key = read[0]
		}
	}
	return all
}

func (m mapping) target() string { return m.table.String() + "." + ident.Quote(m.Column) }

// reads is the reader's half of the boundary.
func (m mapping) reads() string {
	if m.key == nil {
		return "the mapper computes " + ident.Quote(m.Column) + " from the event"
	}
	return fmt.Sprintf("the mapper reads the key %s into the column %s", m.key, ident.Quote(m.Column))
}

// readsToo reports whether any line of the same mapper reads a key.
func (m mapping) readsToo(key keyPath) bool {
	return slices.ContainsFunc(m.of.Column.Mapper, func(other contract.Mapping) bool {
		return slices.ContainsFunc(keysRead(other, m.of.Column.Name), func(read keyPath) bool { return read.hasPrefix(key) })
	})
}

// filled returns the column that a mapping fills, and the side that has it.
func (s *survey) filled(m mapping) (*catalog.Column, diff.Side) {
	for _, side := range []diff.Side{diff.Subscriber, diff.Publisher} {
		if t := s.relation(side, m.table); t != nil && t.Column(m.Column) != nil {
			return t.Column(m.Column), side
		}
	}
	return nil, ""
}

// needsValue reports whether the filled column is promised or declared never to be NULL.
func (s *survey) needsValue(m mapping) bool {
	c, _ := s.filled(m)
	promise := s.promiseOfFilled(m)
	return c != nil && c.NotNull && c.Default == nil || promise != nil && promise.Required
}

func (s *survey) promiseOfFilled(m mapping) *contract.Column {
	for _, t := range m.of.Contract.Tables {
		if s.Find(t.Name) == m.table {
			return promised(t, m.Column)
		}
	}
	return nil
}

// lostKey is the breach of a mapper that reads a key which events do not carry. successor may be empty.
func (s *survey) lostKey(m mapping, seen diff.Evidence, message, successor string) breach {
	return breach{
		rule: "contract-mapper", at: m.Place, promised: m.reads(), seen: []diff.Evidence{seen},
		message: fmt.Sprintf("%s The mapper still reads %s. The fault is between the event and the mapper: the database column %s is not at fault.",
			message, m.key, m.target()),
		side: s.origin(s.Find(m.of.Table.Name)),
		repair: []string{
			fmt.Sprintf("Have the mapper read %s, and fall back to the old key for older events, in the code and in the contract.", cmp.Or(successor, "the new key")),
			"Map the events again that lack the old key.",
		},
	}
}

// declaredMapper holds a mapper to the columns that it fills, and to the keys that the contracts declare.
func (l *ledger) declaredMapper(of contract.Subject, contracts []*contract.Contract) {
	for _, m := range l.mappings(of) {
		c, _ := l.filled(m)
		view := slices.ContainsFunc(l.Sides(), func(side diff.Side) bool {
			t := l.relation(side, m.table)
			return t != nil && !t.IsTable()
		})
		ownTableGone := m.table == l.Find(of.Table.Name) && l.relation(l.origin(m.table), m.table) == nil
		if c == nil && !view && !ownTableGone && l.promiseOfFilled(m) == nil {
			l.broken(of, breach{
				rule: "contract-mapper", at: m.Place, message: fmt.Sprintf("The mapper fills %s, which is not there.", m.target()), promised: m.reads(),
				side: l.Sides()[0], seen: []diff.Evidence{l.inCatalog(l.Sides()[0], "there is no column "+m.target())},
				repair: []string{"Have the mapper fill a column that is there, in the code and in the contract."},
			})
		}
		if m.key != nil {
			l.declaredKey(m, l.versions(of, contracts))
		}
	}
}

// versions returns the promises about a column in all versions of its contract.
func (s *survey) versions(of contract.Subject, contracts []*contract.Contract) []contract.Subject {
	var all []contract.Subject
	for _, c := range contracts {
		for _, t := range c.Tables {
			if column := promised(t, of.Column.Name); column != nil && c.ID == of.Contract.ID && s.Find(t.Name) == s.Find(of.Table.Name) {
				all = append(all, contract.Subject{Contract: c, Table: t, Column: column})
			}
		}
	}
	return all
}

// declaredKey finds the events that a mapper must read and that lack its key: those of its own
// version, and of a version in use that has no mapper. A contract need not list every key, so
// it takes a second sign: a like key in its place, a version that had it, or a column that needs it.
func (l *ledger) declaredKey(m mapping, versions []contract.Subject) {
	for _, events := range versions {
		status := events.Contract.Status
		inUse := status != contract.Retired && status != contract.Draft && status != contract.Proposed
		if events.Column != m.of.Column && (!inUse || events.Column.Mapper != nil) {
			continue
		}
		depth, siblings := m.key.undeclared(events.Column.Keys)
		if siblings == nil {
			continue
		}
		var names, like []string
		for _, key := range siblings {
			path := m.key[:depth].with(key.Name)
			names = append(names, path.String())
			if shareWord(key.Name, m.key[depth]) && !m.readsToo(path) {
				like = append(like, path.String())
			}
		}
		once := slices.ContainsFunc(versions, func(v contract.Subject) bool { return m.key.declared(v.Column.Keys) != nil })
		if like == nil && !once && !l.needsValue(m) {
			continue
		}
		version := "events of version " + events.Contract.Version
		message, successor := fmt.Sprintf("By the contract, %s have no key %s.", version, m.key), ""
		if len(like) == 1 {
			message, successor = fmt.Sprintf("By the contract, %s have no key %s, which has probably become %s.", version, m.key, like[0]), like[0]
		}
		seen := l.inCatalog(l.Sides()[0], fmt.Sprintf("by the contract, %s carry %s, and not %s", version, strings.Join(names, ", "), m.key))
		seen.Projection = diff.Writer
		l.broken(m.of, l.lostKey(m, seen, message, successor))
	}
}
