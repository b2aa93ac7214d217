package oracle

import (
	"context"
	_ "embed"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/backlog"
	"github.com/schemalag/schemalag/replication"
)

// maxFailed bounds the transactions of one exhibit. It grows only as they are skipped.
const maxFailed = 100

//go:embed sql/mark.sql
var markSQL string

// Wants reports whether [Session.Keep] would add to the exhibit of a finding among
// those of its link.
func (e *Exhibit) Wants(f diff.Finding, findings []diff.Finding) bool {
	return e.Version == 0 || f.Status == diff.Reproduced && !e.Reproduced || e.lacks(f) || e.borrowed(f, findings) != nil
}

// borrowed returns the transaction of another finding that has the same repair, so
// that it cannot cross before this one is repaired. It is nil once that was looked at.
func (e *Exhibit) borrowed(f diff.Finding, findings []diff.Finding) *diff.Transaction {
	shared := func(step diff.Step) bool {
		return step.SQL() != "" && slices.ContainsFunc(f.Repair, func(own diff.Step) bool { return own.SQL() == step.SQL() })
	}
	for i := range findings {
		if other := &findings[i]; f.Transaction == nil && other.Transaction != nil && other.Impact == diff.Halts && other.Transaction.LSN > e.Borrowed &&
			slices.ContainsFunc(other.Repair, shared) {
			return other.Transaction
		}
	}
	return nil
}

func (e *Exhibit) lacks(f diff.Finding) bool {
	return f.Transaction != nil && f.Impact == diff.Halts && len(e.Failed) < maxFailed && !e.has(f.Transaction.LSN)
}

// Keep adds to a finding's exhibit what will be gone after the repair.
func (s *Session) Keep(ctx context.Context, f diff.Finding, e *Exhibit) error {
	if err := s.prepare(ctx); err != nil {
		return err
	}
	if e.Version == 0 {
		if err := s.begin(ctx, f, e); err != nil {
			return err
		}
	}
	if tx := f.Transaction; tx != nil {
		e.Publisher.XID = older(e.Publisher.XID, tx.XID)
	} else if f.Status == diff.Reproduced && f.Impact == diff.Halts && !e.Reproduced {
		// Whatever waits is no older than what the slot holds back.
		var oldest uint32
		err := s.ask(ctx, diff.Publisher, "SELECT catalog_xmin::text::int8 FROM pg_replication_slots WHERE slot_name = $1 AND catalog_xmin IS NOT NULL",
			[]any{s.Link.Reader.Slot}, []any{&oldest}, func() { e.Publisher.XID = older(e.Publisher.XID, oldest) })
		if err != nil {
			return err
		}
	}
	if tx := e.borrowed(f, s.Result.Findings); tx != nil {
		m, err := s.capture(ctx, tx.LSN)
		if err != nil {
			return err
		}
		if e.Borrowed = tx.LSN; m != nil && s.exercises(m, f, e.Subject) {
			e.Rerun = m
		}
	}
	if e.Reproduced = e.Reproduced || f.Status == diff.Reproduced; !e.lacks(f) {
		return nil
	}
	m, err := s.capture(ctx, f.Transaction.LSN)
	if m != nil {
		e.Failed = append(e.Failed, *m)
	}
	return err
}

func (s *Session) begin(ctx context.Context, f diff.Finding, e *Exhibit) (err error) {
	if table := f.Object.Table(); f.Object.Column != "" {
		e.Subject = s.identify(table, f.Object.Column)
	} else if !table.IsZero() {
		e.Subject = s.identify(table)
	}
	if e.Publisher, err = s.mark(ctx, diff.Publisher, e.Subject.Publisher); err != nil {
		return err
	}
	if e.Subscriber, err = s.mark(ctx, diff.Subscriber, e.Subject.Subscriber); err != nil {
		return err
	}
	if e.Version = exhibitVersion; slices.Contains(undoable, f.Rule) && s.standing(f) != nil {
		e.Seal = s.seal(e.Subject.Name)
	}
	return nil
}

func (s *Session) mark(ctx context.Context, side diff.Side, table catalog.OID) (m Mark, err error) {
	err = s.ask(ctx, side, markSQL, []any{uint32(table)}, []any{&m.XID, &m.Inserts, &m.Updates}, func() {})
	return m, err
}

func (s *Session) seal(table catalog.Name) string {
	if s.seals == nil {
		s.seals = map[catalog.Name]string{}
	}
	if s.seals[table] == "" {
		s.seals[table] = s.Link.Seal([]catalog.Name{table})
	}
	return s.seals[table]
}

// older allows for transaction IDs that wrap around.
func older(a, b uint32) uint32 {
	if a-b >= 1<<31 {
		return a
	}
	return b
}

// capture samples the backlog's transaction at that position. It returns nil if
// that is gone or may not be read.
func (s *Session) capture(ctx context.Context, at catalog.LSN) (*Mutation, error) {
	if m, tried := s.captured[at]; tried {
		return m, nil
	}
	if s.captured == nil {
		s.captured = map[catalog.LSN]*Mutation{}
	}
	s.captured[at] = nil
	if err := s.read(ctx); err != nil || s.passed(at) {
		return nil, err
	}
	m := &Mutation{}
	_, err := backlog.Scan(ctx, s.Source, backlog.Options{
		Change: func(tx *backlog.Transaction, change catalog.Change) error {
			if tx.LSN == at {
				m.Transaction = backlog.TransactionOf(tx.Commit)
				s.sample(m, change, slices.ContainsFunc(tx.Faults, func(f backlog.Fault) bool { return f.Changes.Has(tx.Changes) }))
			}
			return nil
		},
		Transaction: func(tx *backlog.Transaction) error {
			if tx.LSN >= at {
				return replication.ErrStop
			}
			return nil
		},
	})
	if m.Tables != nil {
		s.captured[at] = m
	}
	if backlog.Obstacle(s.Source, err) != "" {
		err = nil
	}
	return s.captured[at], err
}
