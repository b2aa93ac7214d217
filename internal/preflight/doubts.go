package preflight

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/peek"
)

// olderOn returns production's findings that can make a table's rows differ on the twin.
func (p *play) olderOn(table catalog.Name) []diff.Finding {
	return slices.DeleteFunc(slices.Clone(p.older), func(old diff.Finding) bool {
		return old.Impact == diff.Blocks || !related(p.now.Publisher, old.Object.Table(), table)
	})
}

// obscure reports whether a table's older findings could be why one of the columns differs.
func obscure(older []diff.Finding, columns ...string) bool {
	return slices.ContainsFunc(older, func(old diff.Finding) bool {
		return old.Object.Column == "" && old.Impact != diff.Halts || slices.Contains(columns, old.Object.Column)
	})
}

// mirrors returns the tables that are sent, and that are among the names.
func (p *play) mirrors(names []string) (mirrors []diff.Mirror) {
	for _, link := range p.now.Links {
		for _, m := range link.Mirrors() {
			if named(p.now.Publisher, m.From.Name, names) {
				mirrors = append(mirrors, m)
			}
		}
	}
	return mirrors
}

// doubtHidden notes where a step could change a table's rows unseen: the twin has none, or they differ anyway.
func (p *play) doubtHidden(ctx context.Context, s step) error {
	for _, statement := range s.parts() {
		if !silent(s.side, statement) {
			continue
		}
		names := statement.Names()
		for _, m := range p.mirrors(names) {
			// A table that the migration has made has only its rows.
			old := formerly(p.base.Publisher, m.From)
			if old == nil || p.harmless(s.side, statement, m) {
				continue
			}
			name, older := m.From.Name, p.olderOn(m.From.Name)
			object := diff.Object{Schema: name.Schema, Name: name.Name}
			reason := fmt.Sprintf("The statement can change rows of %s on one side alone, and ", name)
			// Older findings leave only values to compare, of rows that both sides have under the same key.
			keepsRows := statement.Words[0] == "ALTER" && !slices.Contains(names, "partition") && m.Key != nil &&
				!slices.ContainsFunc(m.Key, func(column string) bool { return slices.Contains(names, column) })
			if len(older) > 0 && (!keepsRows || obscure(older, slices.Concat(names, m.Key)...)) {
				p.doubt(object, reason+"the table's older findings would hide that on the twin.", "Settle those first, or run check --rows after the migration.")
				continue
			}
			// If the twin has none, production has none.
			if len(older) == 0 && p.whole(old) {
				continue
			}
			side, table := diff.Publisher, m.From
			if len(older) > 0 { // the subscriber has only the rows that it accepts
				side, table = diff.Subscriber, m.To
			}
			if filled, err := peek.HasRows(ctx, p.stage.Admin(side), table); err != nil {
				return err
			} else if !filled {
				p.doubt(object, reason+"the twin has none to show that on.", "Give the twin real rows with --sample, or run check --rows after the migration.")
			}
		}
	}
	return nil
}

// harmless reports whether a statement's text shows that it leaves the sent columns of a table alike.
func (p *play) harmless(side diff.Side, statement migration.Statement, m diff.Mirror) bool {
	others := func(test func(migration.Statement) bool) bool {
		return slices.ContainsFunc(p.steps, func(s step) bool { return s.side != side && slices.ContainsFunc(s.parts(), test) })
	}
	e, edits := editOf(statement)
	if added := addition.FindStringSubmatch(statement.SQL); added != nil {
		if constantDefault.MatchString(statement.SQL) && !byTheClock.MatchString(statement.SQL) &&
			others(func(s migration.Statement) bool { return plain(s.SQL) == plain(statement.SQL) }) {
			return true
		}
		e.columns = namesIn(added[1])
	} else if !edits {
		return rewrite.MatchString(statement.SQL) // a plain cast
	}
	// The subscriber's own columns are its own business.
	return side == diff.Subscriber && e.columns != nil && !slices.ContainsFunc(e.columns, func(column string) bool {
		return m.From.Column(column) != nil || others(func(s migration.Statement) bool { return slices.Contains(s.Names(), column) })
	})
}

// whole reports whether the twin has all of production's rows of a table, which is named as it is there.
func (p *play) whole(table *catalog.Table) bool {
	return !slices.ContainsFunc(p.base.Publisher.Tables, func(part *catalog.Table) bool {
		return related(p.base.Publisher, part.Name, table.Name) &&
			(part.Kind == catalog.OrdinaryTable && !p.wholeSamples[part.Name] || p.seeds.rows().NoSample(part.Name))
	})
}

// doubtUnsampled notes the edits of one side alone that have changed no row of the twin, and could change others.
func (p *play) doubtUnsampled() {
	edits := map[diff.Side][]edit{}
	for _, s := range p.steps {
		for _, statement := range s.parts() {
			if e, ok := editOf(statement); ok {
				edits[s.side] = append(edits[s.side], e)
			}
		}
	}
	for i, s := range p.steps {
		for _, statement := range s.parts() {
			e, ok := editOf(statement)
			if !ok || !silent(s.side, statement) || slices.ContainsFunc(edits[opposite[s.side]], func(other edit) bool { return other.text == e.text }) {
				continue
			}
			for _, m := range p.mirrors(e.table) {
				old, object := formerly(p.base.Publisher, m.From), diff.Object{Schema: m.From.Name.Schema, Name: m.From.Name.Name}
				if old == nil || p.whole(old) || slices.ContainsFunc(p.found, func(f *entry) bool { return f.Object.Table() == m.From.Name }) ||
					e.columns != nil && !slices.ContainsFunc(e.columns, func(c string) bool { return slices.Contains(m.Columns, c) && old.Column(c) != nil }) {
					continue
				}
				f := diff.Unseen(p.base.Links[0].Title(), object,
					fmt.Sprintf("The statement can change rows of %s on the %s alone. It left the twin's alike, but production may have others.", m.From.Name, s.side),
					"Run it on both sides, or run check --rows after the migration.")
				p.found = append(p.found, &entry{Finding: f, at: i + 1, place: statement.Place})
			}
		}
	}
}

var opposite = map[diff.Side]diff.Side{diff.Publisher: diff.Subscriber, diff.Subscriber: diff.Publisher}
