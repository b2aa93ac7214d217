package audit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
)

// ledger collects a result.
type ledger struct {
	*survey
	result contract.Result
}

func (l *ledger) add(f diff.Finding) { l.result.Findings = append(l.result.Findings, f) }

func (l *ledger) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(l.result.Notes, note) {
		l.result.Notes = append(l.result.Notes, note)
	}
}

// breach is a promise that does not hold.
type breach struct {
	rule diff.RuleName
	// at is the line to point to, or zero for the subject's own.
	at      contract.Place
	message string
	// promised is what the reader relies on, and seen what is there instead.
	promised  string
	seen      []diff.Evidence
	renamedTo diff.Object
	// repair says what to do, in order, on side.
	side   diff.Side
	repair []string
}

// broken records a breach, which is reproduced if rows show it.
func (l *ledger) broken(of contract.Subject, b breach) {
	f := diff.Finding{Rule: b.rule, Message: b.message, RenamedTo: b.renamedTo}
	if slices.ContainsFunc(b.seen, func(e diff.Evidence) bool { return e.Source == diff.Rows }) {
		f.Status, f.When = diff.Reproduced, diff.SomeValues
	}
	// The promise is dated by the observation that it was held against.
	promise := b.seen[0]
	promise.Projection, promise.Fact = diff.Reader, b.promised
	f.Evidence = append(slices.Clone(b.seen), promise)
	for _, note := range b.repair {
		f.Repair = append(f.Repair, diff.Step{Side: b.side, Action: diff.Decide, Object: l.Promise(of).Object, Note: note})
	}
	l.add(l.Finding(of, b.at, f))
}

// inCatalog is something that a side's snapshot shows.
func (s *survey) inCatalog(side diff.Side, fact string) diff.Evidence {
	snap := s.Snapshot(side)
	e := diff.Evidence{Projection: diff.Writer, Source: diff.PublisherCatalog, At: snap.TakenAt, LSN: snap.LSN, Fact: fact}
	if side == diff.Subscriber {
		e.Projection, e.Source = diff.Environment, diff.SubscriberCatalog
	}
	return e
}

// inRows is something that a side's rows show of what was written.
func (s *survey) inRows(side diff.Side, fact string) diff.Evidence {
	return diff.Evidence{Projection: diff.Writer, Source: diff.Rows, At: time.Now().UTC(), LSN: s.Snapshot(side).LSN, Fact: fact}
}

// origin returns the side on which a table's rows are written.
func (s *survey) origin(table catalog.Name) diff.Side {
	if s.relation(diff.Publisher, table) != nil {
		return diff.Publisher
	}
	return diff.Subscriber
}

// askOwner is the way out of every breach that was meant.
func (s *survey) askOwner(of contract.Subject, what string) string {
	return fmt.Sprintf("If it is meant, have %s publish a version of the contract %s, and move the readers to it.", cmp.Or(s.Promise(of).Owner, "the owner"), what)
}
