package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/rows"
)

// compareRows finds what the migration has done to one side's rows alone. Where a
// table has older findings, only other columns that the migration names can tell.
func (p *play) compareRows(ctx context.Context) error {
	if p.failed || p.halted {
		return nil
	}
	err := p.compare(ctx, func(f diff.Finding) bool {
		older := p.olderOn(f.Object.Table())
		return len(older) == 0 || f.Object.Column != "" && !obscure(older, f.Object.Column) &&
			slices.ContainsFunc(p.steps, func(s step) bool { return slices.Contains(s.names(), f.Object.Column) })
	})
	if err == nil {
		p.doubtUnsampled()
	}
	return err
}

// compare confirms the findings that the rows show, of those that count.
func (p *play) compare(ctx context.Context, counts func(diff.Finding) bool) (err error) {
	var names []string
	anywhere := false // a write can set off triggers and functions, and a type can be any table's
	for _, s := range p.steps[:p.done] {
		names, anywhere = append(names, s.names()...), anywhere || s.says("TYPE") || slices.ContainsFunc(s.Statements, isWrite)
	}
	pub, sub := p.stage.Admin(diff.Publisher), p.stage.Admin(diff.Subscriber)
	if _, err := p.look(ctx, diff.Subscriber); err != nil { // copies may have ended
		return err
	}
	for _, judged := range p.now.Links {
		link, chosen := judged.Link, judged.Include
		link.Include = func(table catalog.Name) bool {
			return (chosen == nil || chosen(table)) && (anywhere || named(link.Publisher, table, names) || named(link.Subscriber, table, names) ||
				slices.ContainsFunc(p.found, func(e *entry) bool { return e.Object.Table() == table }))
		}
		if judged.Rows, err = rows.Compare(ctx, link, pub, sub, rows.Options{}); err != nil {
			return err
		}
		for _, f := range diff.Compare(judged.Link).Findings {
			if f.Impact == diff.Diverges && f.Status == diff.Reproduced && counts(f) {
				f.Message = strings.Replace(f.Message, "The subscriber", "On the twin, the subscriber", 1)
				p.confirm(f)
			} else if f.Rule == "rows-unchecked" && counts(f) {
				p.doubt(f.Object, "On the twin: "+f.Message, "Run check --rows after the migration.")
			}
		}
	}
	return nil
}

// reproduce sets off the play's worst finding with a write, unless one has.
func (t *trial) reproduce(ctx context.Context, p *play) error {
	lead := slices.IndexFunc(p.found, func(e *entry) bool { return e.Impact == p.verdict() && !e.Object.Table().IsZero() })
	if !p.verdict().Trouble() || lead < 0 || slices.ContainsFunc(p.found, func(e *entry) bool { return e.Impact == p.verdict() && e.Status == diff.Reproduced }) {
		return nil
	}
	e, again := p.found[lead], &play{}
	if *again = *p; t.last != p || e.passing || p.halted || p.failed {
		t.say("reproducing the failure")
		var err error
		if again, err = t.playTo(ctx, p.first, p.seeds, e.at); errors.Is(err, errReseed) {
			return nil // it stays predicted
		} else if err != nil || again.halted {
			return err
		}
	}
	again.found = []*entry{e} // only this one is to be confirmed
	table := again.now.Publisher.Table(e.Object.Table())
	if table == nil {
		return nil
	}
	written, err := again.stage.Write(ctx, table, catalog.Operations{Insert: true, Update: true, Delete: e.When == diff.SomeOperations})
	if err != nil {
		return err
	}
	refused := written.Refused
	if example := exampleOf(e.Finding); example != "" && refused == "" {
		// An example that is no assignment, or that no row of ours can take, fails and shows nothing.
		_ = again.stage.Run(ctx, diff.Publisher, migration.Transaction{Statements: []migration.Statement{{SQL: example, Words: []string{"UPDATE"}}}})
	}
	switch {
	case e.Impact == diff.Blocks && refused != "":
		e.Status, e.Error = diff.Reproduced, refused
	case e.Impact == diff.Blocks:
	default:
		if err = again.settle(ctx, false); err == nil && !again.halted && e.Impact == diff.Diverges {
			err = again.compare(ctx, func(f diff.Finding) bool { return same(f, e.Finding) })
		}
	}
	return err
}

// exampleOf returns the statement that a finding's example stands for, or "".
func exampleOf(f diff.Finding) string {
	table := f.Object.Table()
	switch assignments, _, _ := strings.Cut(f.Example, ", which is stored as "); {
	case strings.HasPrefix(f.Example, "TRUNCATE "):
		return f.Example
	case strings.Contains(assignments, " = "):
		return fmt.Sprintf("UPDATE %[1]s SET %s WHERE (tableoid, ctid) = (SELECT tableoid, ctid FROM %[1]s LIMIT 1)", table, assignments)
	}
	return ""
}
