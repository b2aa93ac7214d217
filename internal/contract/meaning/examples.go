package meaning

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/ident"
)

// Examples plays the examples of the contracts that are not retired.
func Examples(ctx context.Context, run *contract.Run, contracts []*contract.Contract) contract.Result {
	p := newPlayer(run)
	var result contract.Result
	for _, c := range contract.Checked(contracts) {
		for _, t := range c.Tables {
			for _, column := range t.Columns {
				if len(column.Examples) > 0 {
					r := rehearsal{player: p, of: contract.Subject{Contract: c, Table: t, Column: column}, result: &result}
					r.playAll(ctx)
				}
			}
		}
	}
	return withoutRepeats(result)
}

func withoutRepeats(result contract.Result) contract.Result {
	seen := map[string]bool{}
	repeated := func(key string) bool {
		was := seen[key]
		seen[key] = true
		return was
	}
	result.Findings = slices.DeleteFunc(result.Findings, func(f diff.Finding) bool { return repeated(string(f.ID) + f.Message) })
	result.Notes = slices.DeleteFunc(result.Notes, repeated)
	return result
}

// rehearsal plays the examples of one column.
type rehearsal struct {
	*player
	of     contract.Subject
	result *contract.Result
	// sent and kept are the table where the writers run, and where the reader does.
	sent, kept layout
	// reader is nil where unread says why.
	reader *reader
	unread *setback
}

var noDatabase = &setback{kind: noSession, message: "no database was given to play the examples on", probe: "Pass --publisher, --subscriber or both."}

// layouts returns a table where the writers run, and where the readers do.
func (p *player) layouts(ctx context.Context, t *contract.Table) (sent, kept layout, failed *setback) {
	if p.writing == "" {
		return nil, nil, noDatabase
	}
	if sent, failed = p.layout(ctx, p.writing, p.Find(t.Name)); failed == nil {
		kept, failed = p.layout(ctx, p.reading, p.Find(t.Name))
	}
	return sent, kept, failed
}

func (r *rehearsal) playAll(ctx context.Context) {
	var failed *setback
	if r.sent, r.kept, failed = r.layouts(ctx, r.of.Table); failed != nil {
		r.result.Findings = append(r.result.Findings, r.unchecked(r.of, failed))
		return
	}
	if hasReader(r.of.Column) {
		r.reader, r.unread = r.player.reader(ctx, r.of, r.kept)
	} else {
		r.unread = &setback{message: "the examples expect a decision, and the column has no reader to make it", probe: "Give the column a reader or a readerView."}
	}
	for _, example := range r.of.Column.Examples {
		before := len(r.result.Findings)
		if gone := r.goneColumn(example); gone != "" {
			r.note("were not all played, because the column " + ident.Quote(gone) + " is missing")
		} else if r.play(ctx, example); len(r.result.Findings) == before {
			r.result.Held++
		}
	}
}

// goneColumn returns a promised column that an example relies on and the table lacks. That has a finding of its own.
func (r *rehearsal) goneColumn(example contract.Example) string {
	input, stated := rowOf(example.Input), rowOf(example.Stored)
	for _, c := range r.of.Table.Columns {
		_, isInput := input[c.Name]
		_, isStated := stated[c.Name]
		// A view follows a rename, and would miss the value under the new name.
		forView := r.reader != nil && r.reader.rewritten && (isInput || c.Writer != nil && accepts(r.of.Table, c.Writer, input))
		if (c == r.of.Column || isStated || forView || r.reader.needs(c.Name)) && (!r.sent.has(c.Name) || !r.kept.has(c.Name)) {
			return c.Name
		}
	}
	return ""
}

func (r *rehearsal) play(ctx context.Context, example contract.Example) {
	values, verified, ok := r.playWriters(ctx, example)
	switch {
	case !ok:
	case example.Expect.Kind == "" && verified:
	case example.Expect.Kind == "":
		r.report(example, &setback{at: example.Place, message: describe(example) + " expects nothing", probe: "Say what the reader must make of it, with expect."})
	default:
		got, failed := reading{}, r.unread
		if failed == nil {
			got, failed = r.read(ctx, r.reader, r.kept, values, example.Expect)
		}
		switch {
		case failed != nil && failed.kind == elsewhere && verified:
			r.note("were checked as far as their stored values. The rest is for the consumer's build, as " + failed.message)
		case failed != nil:
			r.report(example, failed)
		case !got.agrees:
			r.wrong(diff.Subscriber, example.Place, fmt.Sprintf("%s is stored as %s, for which %s %s; expected %s",
				describe(example), r.showRow(values, r.of.Column), r.reader.title, r.tell(got, r.of.Column), spell(example.Expect)))
		}
	}
}

// playWriters returns the row for the reader, and whether the column's own writer was held to a stated value.
func (r *rehearsal) playWriters(ctx context.Context, example contract.Example) (values row, verified, ok bool) {
	own, stated := r.of.Column.Name, rowOf(example.Stored)
	for _, f := range example.Stored {
		if !r.sent.has(f.Name) && !r.kept.has(f.Name) {
			r.report(example, &setback{at: example.Place, message: fmt.Sprintf("%s stores %s, which is no column of the table", describe(example), ident.Quote(f.Name)), probe: "Mend the example."})
			return nil, false, false
		}
	}
	values = maps.Clone(stated)
	wanted := func(column string) bool { return column == own || stated[column].Kind != "" || r.reader.needs(column) }
	var unlike []written
	for _, w := range r.write(ctx, r.of, r.sent, example, wanted) {
		promised, isStated := stated[w.column]
		switch {
		case w.failed != nil && !isStated:
			r.report(example, w.failed)
			return nil, false, false
		case w.failed != nil && w.failed.kind == elsewhere:
			r.note("were checked from their stored values on. The rest is for the producer's build, as " + w.failed.message)
		case w.failed != nil:
			r.report(example, w.failed)
		case !isStated:
			values[w.column] = w.datum
		default:
			verified = verified || w.column == own
			if equal, err := r.equal(ctx, r.writing, w.datum, promised.Value); err != nil {
				r.report(example, r.setback(part{"the comparison with the stored value", example.Place, r.writing, w.private}, err))
			} else if !equal {
				unlike = append(unlike, w)
			}
		}
	}
	if len(unlike) > 0 {
		r.storedOtherwise(ctx, example, values, unlike)
	}
	if _, ok = values[own]; !ok {
		r.report(example, &setback{at: example.Place, message: fmt.Sprintf("%s gives %s no value", describe(example), ident.Quote(own)), probe: "Give the column a writer, or the example its stored value."})
	}
	return values, verified, ok
}

// storedOtherwise reports writers that did not make the stated values, with what the reader makes of theirs.
func (r *rehearsal) storedOtherwise(ctx context.Context, example contract.Example, values row, unlike []written) {
	made, promised, whole := row{}, row{}, maps.Clone(values)
	for _, w := range unlike {
		made[w.column], promised[w.column], whole[w.column] = w.datum, values[w.column], w.datum
	}
	message := fmt.Sprintf("%s is stored as %s, where the contract promises %s", describe(example), r.showRow(made, r.of.Column), r.showRow(promised, r.of.Column))
	if r.reader != nil && example.Expect.Kind != "" {
		if got, failed := r.read(ctx, r.reader, r.kept, whole, example.Expect); failed == nil && !got.agrees {
			message += fmt.Sprintf(". So %s %s; expected %s", r.reader.title, r.tell(got, r.of.Column), spell(example.Expect))
		}
	}
	r.wrong(diff.Publisher, example.Place, message)
}

func (r *rehearsal) report(example contract.Example, s *setback) {
	switch {
	case s.kind != broken:
		r.result.Findings = append(r.result.Findings, r.unchecked(r.of, s))
	case s == r.unread: // whatever the example
		r.wrong(s.home, s.at, s.message)
	default:
		r.wrong(s.home, s.at, fmt.Sprintf("on %s, %s", describe(example), s.message))
	}
}

func (r *rehearsal) wrong(side diff.Side, at contract.Place, message string) {
	f := diff.Finding{Rule: "contract-example", Status: diff.Reproduced, Message: sentence(message)}
	r.result.Findings = append(r.result.Findings, r.breach(r.of, at, f, side, r.exampleRepair(r.of, side)...))
}

func (r *rehearsal) note(text string) {
	promise := r.Promise(r.of)
	r.result.Notes = append(r.result.Notes, sentence(fmt.Sprintf("the examples of %s in %s %s %s", promise.Object, promise.Title(), promise.Version, text)))
}
