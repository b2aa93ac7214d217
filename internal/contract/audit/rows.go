package audit

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/fence"
	"github.com/schemalag/schemalag/internal/ident"
)

// Rows holds real rows to the contracts, and the columns of views, which no
// snapshot has. It passes over the tables and columns that [Structure] finds gone.
func Rows(ctx context.Context, run *contract.Run, contracts []*contract.Contract) contract.Result {
	l := &ledger{survey: newSurvey(run.Site)}
	for _, c := range contract.Checked(contracts) {
		refused := map[diff.Side]bool{}
		for _, t := range c.Tables {
			name := l.Find(t.Name)
			side := l.sideToRead(name)
			r := &reading{
				ledger: l, run: run, contracts: contracts, of: contract.Subject{Contract: c, Table: t},
				side: side, table: l.relation(side, name), unmapped: map[string]condition{},
			}
			if r.table == nil || refused[side] {
				continue
			}
			if err := r.read(ctx); err != nil {
				refused[side] = true
				message, probe := fence.Explain(err, run.ShowValues)
				l.add(l.Unchecked(contract.Subject{Contract: c}, contract.Place{}, fmt.Sprintf("No rows were read on the %s: %s.", side, message), probe))
			}
		}
	}
	return l.result
}

// sideToRead spares the publisher, unless the subscriber's table is no copy of its own, or not yet.
func (s *survey) sideToRead(name catalog.Name) diff.Side {
	from, to, entry := s.relation(diff.Publisher, name), s.relation(diff.Subscriber, name), s.subscribed(name)
	switch {
	case to == nil:
		return diff.Publisher
	case from == nil || !from.IsTable() || len(s.Links) == 0:
		return diff.Subscriber
	case s.sending(name) == nil && entry == nil, entry != nil && (entry.State == catalog.SyncWaiting || entry.State == catalog.SyncCopying):
		return diff.Publisher
	}
	return diff.Subscriber
}

// reading is the check of one table of one contract.
type reading struct {
	*ledger
	run       *contract.Run
	contracts []*contract.Contract
	of        contract.Subject
	side      diff.Side
	table     *catalog.Table
	session   *fence.Session

	// tooLong is set once a read of the whole table has run out of time.
	tooLong bool
	// unsettled has the promises that a part of the table neither breaks nor settles, and part is that part.
	unsettled []string
	part      scope
	// events and values are the latest reads for payloads and for the other rules, or have no counts.
	events, values tally
	// unmapped has, for a column whose mapper was found to read a lost key, the condition for the rows that lack it.
	unmapped map[string]condition
}

// read returns an error only if it gets no session.
func (r *reading) read(ctx context.Context) (err error) {
	r.noteForeign()
	if r.table.IsTable() && len(r.eventMeasures())+len(r.valueMeasures())+len(r.duplicateMeasures())+len(r.rules(contract.QueryResult)) == 0 {
		r.result.Held += r.vouched()
		return nil
	}
	if r.session, err = r.run.Session(ctx, r.side); err != nil {
		return err
	}
	if !r.table.IsTable() && !r.describeView(ctx) {
		return nil
	}
	// What keeps us from the table itself is said once.
	if _, err := r.session.Query(ctx, fmt.Sprintf("SELECT FROM %s LIMIT 0", r.table.Name)); err != nil {
		r.failed(r.of, contract.Place{}, "the rows of "+r.table.Name.String(), err)
		return nil
	}
	r.result.Held += r.vouched()
	r.scan(ctx, r.eventMeasures(), r.eventScopes())
	r.scan(ctx, r.valueMeasures(), r.scopes())
	r.scan(ctx, r.duplicateMeasures(), r.scopes())
	for _, rule := range r.rules(contract.QueryResult) {
		r.query(ctx, rule)
	}
	r.noteRead()
	r.reportUnsettled()
	return nil
}

// columns returns the promises about the columns that are there and get their values.
func (r *reading) columns() []contract.Subject {
	var there []contract.Subject
	for _, c := range r.of.Table.Columns {
		if r.has(c.Name) {
			there = append(there, contract.Subject{Contract: r.of.Contract, Table: r.of.Table, Column: c})
		}
	}
	return there
}

func (r *reading) has(column string) bool {
	if r.table.Column(column) == nil || r.side == diff.Publisher {
		return r.table.Column(column) != nil
	}
	from := r.relation(diff.Publisher, r.table.Name)
	lostUpstream := from != nil && from.IsTable() && from.Column(column) == nil && !r.local(from.Name, column)
	return promised(r.of.Table, column) == nil || !lostUpstream && !r.starved(r.table, column)
}

func (r *reading) typeOf(column string) sqlType {
	return typeOf(r.Snapshot(r.side), r.table.Column(column).Type)
}

// promisedRule is a rule with what it is about.
type promisedRule struct {
	of contract.Subject
	contract.Rule
}

// rules returns the rules of some metrics, on the table and on the columns that are there.
func (r *reading) rules(metrics ...contract.Metric) []promisedRule {
	var all []promisedRule
	for _, rule := range r.of.Table.Rules {
		all = append(all, promisedRule{r.of, rule})
	}
	for _, of := range r.columns() {
		for _, rule := range of.Column.Rules {
			all = append(all, promisedRule{of, rule})
		}
	}
	return slices.DeleteFunc(all, func(rule promisedRule) bool { return !slices.Contains(metrics, rule.Metric) })
}

func (r *reading) noteForeign() {
	for _, rule := range r.rules(contract.Foreign) {
		r.note("%s:%d: not checked: %s.", rule.File, rule.Line, rule.Why)
	}
}

// failed records that what could not be checked, for an error of the session.
func (r *reading) failed(of contract.Subject, at contract.Place, what string, err error) {
	message, probe := fence.Explain(err, r.run.ShowValues)
	r.add(r.Unchecked(of, at, fmt.Sprintf("Could not check %s on the %s: %s.", what, r.side, message), probe))
}

// lacks reports whether a rule needs a column that is not there, and says so unless [Structure] does.
func (r *reading) lacks(of contract.Subject, at contract.Place, columns []string) bool {
	i := slices.IndexFunc(columns, func(column string) bool { return !r.has(column) })
	if i >= 0 && promised(r.of.Table, columns[i]) == nil {
		f := r.Unchecked(of, at, fmt.Sprintf("The contract names the column %s, which %s does not have on the %s.", ident.Quote(columns[i]), r.table.Name, r.side),
			"Name a column that is there.")
		if !slices.ContainsFunc(r.result.Findings, func(other diff.Finding) bool { return other.ID == f.ID && other.Message == f.Message }) {
			r.add(f)
		}
	}
	return i >= 0
}
