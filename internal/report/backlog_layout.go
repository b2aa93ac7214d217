package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/backlog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/replication"
)

// How many transactions are shown in the table, and how many in detail.
const (
	fewWaiting = 20
	fewRefused = 5
)

func (b Backlog) layOut(w writer, all bool) {
	if h := b.Health; h != nil {
		w.prose("", fmt.Sprintf("State: %s. Retained WAL: %s.", h.State, h.WAL()))
	}
	b.waiting(w, all)
	b.refused(w, all)
	for _, f := range b.standing() {
		if !b.cites(f) {
			assessment{}.finding(w, f, all)
		}
	}
	b.rescued(w, all)
	for _, note := range b.notes() {
		w.footer(note)
	}
}

func (b Backlog) waiting(w writer, all bool) {
	shown, _ := fold(b.Transactions, fewWaiting, all)
	if len(shown) == 0 {
		return
	}
	var rows [][]string
	for _, e := range shown {
		rows = append(rows, []string{
			"xid " + strconv.Itoa(int(e.XID)), e.LSN.String(), stamp(e.CommittedAt), string(e.Verdict),
			join("; ", tableCounts(e.Tables, all), when(e.Prepared != nil, "prepared"), when(e.Partial, "not read to its end")),
		})
	}
	w.table([]string{"Transaction", "LSN", "Committed", "Verdict", "Changes"}, rows)
	t := b.Totals
	if hidden := t.Transactions - len(shown); hidden > 0 {
		w.prose("", count(hidden, "more transaction")+allHint)
	}
	if t.Transactions > 1 {
		w.prose("In all", join("; ", count(t.Transactions, "transaction")+" with "+count(t.Changes, "change"),
			when(t.Refused > 0, fmt.Sprintf("%d cannot be applied", t.Refused)), when(t.Suspected > 0, fmt.Sprintf("%d may fail", t.Suspected)),
			tableCounts(t.Tables, all)))
	}
}

func tableCounts(tables []backlog.TableChanges, all bool) string {
	shown, hidden := fold(tables, fewNames, all)
	var parts []string
	for _, t := range shown {
		var counts []string
		for _, operation := range []catalog.Operation{catalog.Insert, catalog.Update, catalog.Delete, catalog.Truncate} {
			counts = append(counts, when(t.Counts[operation] > 0, count(t.Counts[operation], string(operation))))
		}
		parts = append(parts, t.Table.String()+": "+join(", ", counts...))
	}
	return join("; ", append(parts, when(hidden > 0, count(hidden, "more table")))...)
}

// detailed returns the transactions that are refused, or that the subscription
// stops at, and how many more there are. If there is none, suspected ones stand in.
func (b Backlog) detailed(all bool) (shown []backlog.Entry, hidden int) {
	total := b.Totals.Refused
	if b.Stop != nil && b.Stop.Verdict != backlog.Refused {
		shown, total = append(shown, *b.Stop), total+1
	}
	verdict := backlog.Refused
	if total == 0 {
		verdict, total = backlog.Suspected, b.Totals.Suspected
	}
	for _, e := range b.Transactions {
		if e.Verdict == verdict {
			shown = append(shown, e)
		}
	}
	shown, _ = fold(shown, fewRefused, all)
	return shown, total - len(shown)
}

func (b Backlog) refused(w writer, all bool) {
	shown, hidden := b.detailed(all)
	for _, e := range shown {
		impact := diff.Halts
		if e.Verdict != backlog.Refused && (b.Stop == nil || b.Stop.LSN != e.LSN) {
			impact = diff.Open
		}
		w.item(string(impact), fmt.Sprintf("transaction %d", e.XID), "LSN "+e.LSN.String(), "committed "+stamp(e.CommittedAt))
		for _, r := range e.Reasons {
			if e.Verdict == backlog.Refused {
				w.prose("", fmt.Sprintf("%s on %s%s, in %s of %s.", r.Rule, r.Object, when(r.Index != "", " (index "+ident.Quote(r.Index)+")"),
					humanize.Comma(int64(r.Changes)), count(e.Changes, "change")))
			} else {
				w.prose("", fmt.Sprintf("Suspected: %s on %s.", r.Rule, r.Object))
			}
			labelled(w, "PostgreSQL", r.Error)
		}
		if len(e.Reasons) == 0 && e.Verdict != backlog.Refused {
			w.prose("", "Nothing in it is known to fail. The subscriber's log has the error.")
		}
		for _, change := range e.Values {
			w.prose(fmt.Sprintf("Change %d", change.Number), join("; ",
				fmt.Sprintf("%s %s", change.Operation, change.Table.Text), cells("old", change.Old), cells("new", change.New)))
		}
	}
	if hidden > 0 {
		w.footer(fmt.Sprintf("%d more like these%s", hidden, allHint))
	}
}

func cells(label string, row []backlog.Cell) string {
	parts := make([]string, len(row))
	for i, cell := range row {
		parts[i] = ident.Quote(string(cell.Name.Text)) + " = " + cell.Value.String()
	}
	return when(len(row) > 0, label+" "+strings.Join(parts, ", "))
}

func (b Backlog) rescued(w writer, all bool) {
	r := b.Rescued
	if r == nil {
		return
	}
	if r.Transactions == 0 {
		w.footer("No transaction is known to fail, so " + r.Path + " was not written.")
		return
	}
	w.section(fmt.Sprintf("Saved %s with %s to %s", count(r.Transactions, "transaction"), count(r.Changes, "change"), r.Path))
	w.prose("", "The file holds row values. Delete it once they are replayed.")
	// A skip is cheap to print and costly to miss, so few are folded.
	shown, _ := b.detailed(true)
	shown, _ = fold(slices.DeleteFunc(shown, func(e backlog.Entry) bool { return e.Skip == nil }), fewWaiting, all)
	var script []string
	advice := "To drop a transaction, run its statement on the subscriber once the subscription has stopped at it. Only one skip can be pending."
	for _, e := range shown {
		script = slices.Concat(script, []string{fmt.Sprintf("-- transaction %d%s", e.XID,
			when(e.Verdict != backlog.Refused, ", only if the log of the subscriber names it"))}, e.Skip)
		if advances(e.Skip) {
			advice = "To drop a transaction, run its statements on the subscriber, but only once the subscription has stopped at it: " +
				"advancing the origin also drops every transaction that waits before it."
		}
	}
	w.prose("", advice)
	w.script(sqlScript, script)
	if more := r.Transactions - len(shown); more > 0 {
		w.prose("", fmt.Sprintf("The file has the statements for %d more, under skip.", more))
	}
}

func (b Backlog) notes() []string {
	notes := slices.DeleteFunc(slices.Clone(b.Gaps), func(gap string) bool {
		return slices.ContainsFunc(b.standing(), func(f diff.Finding) bool { return !b.cites(f) && strings.Contains(f.Probe, gap) })
	})
	if flag := map[replication.Ending]string{replication.EndAtTime: "--max-time", replication.EndAtBytes: "--max-bytes"}[b.Ending]; flag != "" {
		notes = append(notes, fmt.Sprintf("NOT READ TO THE END: %s was reached with %s of WAL to go. What waits there is neither listed%s. Raise it to read on.",
			flag, humanize.IBytes(uint64(b.Unread)), map[bool]string{false: " nor judged", true: " nor saved"}[b.Rescued != nil]))
	}
	if b.Refusal != "" {
		notes = append(notes, "The publisher cannot decode what follows: "+b.Refusal+".")
	}
	if b.Totals.Refused > 0 && b.Rescued == nil {
		notes = append(notes, "schemalag check shows the repair. To skip a transaction instead, save it first with --rescue FILE.")
	}
	return notes
}
