// Package backlog reads what a subscription has yet to apply, and finds the
// transactions in it that the subscriber will refuse, and why.
//
// Each change is judged as it was made, not by the publisher's catalog of today:
// by the columns that it carries, by its values, and by the keys that the
// subscriber's rows hold. Nothing is written, and nothing is tried out.
package backlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/peek"
	"github.com/schemalag/schemalag/replication"
)

// lookupBatch is how many changes' keys are looked up in one query.
const lookupBatch = 2000

// Source is a judged link, with the ways to its servers.
type Source struct {
	Link   diff.Link
	Result diff.Result
	// Reading says how far the subscription has come.
	Reading               replication.Reading
	Publisher, Subscriber *pgx.Conn
	// Replication leads to the publisher too.
	Replication *pgconn.Config
}

// Options bound a scan, and say who is told of what it meets.
type Options struct {
	// MaxTime and MaxBytes are as in [replication.BacklogConfig].
	MaxTime  time.Duration
	MaxBytes int64
	// Change, if set, sees each change, with its transaction so far.
	Change func(*Transaction, catalog.Change) error
	// Transaction sees each at its end, or where the reading ends within it. It
	// may return [replication.ErrStop].
	Transaction func(*Transaction) error
	// Blocked, if set, sees the subscriber's rows that are in the way of a table's
	// changes, where no constraint of the subscriber's own is to blame.
	Blocked func(catalog.Name, peek.Blockers)
}

// Transaction is one that waits.
type Transaction struct {
	replication.Commit
	// Whole is set if it was read to its end.
	Whole   bool
	Changes int
	Tables  []TableChanges
	// Faults are certain to stop the subscription. Suspects may.
	Faults, Suspects []Fault
	// Inserts is set if applying it would leave a trace. A subscription's origin
	// passes such a transaction as soon as it is applied.
	Inserts bool
}

// TableChanges counts a transaction's changes to one table.
type TableChanges struct {
	Table  catalog.Name              `json:"table"`
	Counts map[catalog.Operation]int `json:"operations"`
}

// Fault is one reason why a transaction cannot be applied.
type Fault struct {
	diff.Sighting
	// Changes numbers, from 1, the changes that have it.
	Changes ChangeSet
	// Index is the first to refuse one of them, for a conflict.
	Index string
}

// Summary says how a scan went.
type Summary struct {
	replication.Backlog
	// Refusal is set if the publisher failed to decode, as it does for the subscription.
	Refusal *replication.DecodingError
	// Gaps say what could not be looked at, and which right would allow it.
	Gaps []string
}

type scan struct {
	Source
	Options
	ctx     context.Context
	summary Summary
	shapes  map[*catalog.Shape]*shaped
	guards  peek.Guards
	tx      *Transaction
	// waiting is the shape whose guards have changes to look up.
	waiting []*shaped
	// applied is the subscription's origin when it was last asked for.
	applied catalog.LSN
}

// Scan reads the backlog. Its errors are those of [replication.ReadBacklog], but
// for a decoding error, which is a result.
func Scan(ctx context.Context, source Source, options Options) (Summary, error) {
	s := &scan{Source: source, Options: options, ctx: ctx, shapes: map[*catalog.Shape]*shaped{}}
	reader := source.Link.Reader
	if source.Reading.Subscriber.OriginHidden {
		s.gap("Applied transactions cannot be told from waiting ones, so conflicting rows were not looked for. On the subscriber: " +
			"GRANT EXECUTE ON FUNCTION pg_catalog.pg_show_replication_origin_status() TO " + ident.Quote(source.Subscriber.Config().User) + ";")
	}
	var err error
	s.summary.Backlog, err = replication.ReadBacklog(ctx, replication.BacklogConfig{
		Conn: source.Replication, Publications: reader.Publications, LocalOnly: reader.LocalOnly, Slot: reader.Slot,
		Encoding: source.Link.Subscriber.Server.Encoding, From: source.Reading.Subscriber.Origin, MaxTime: options.MaxTime, MaxBytes: options.MaxBytes,
	}, replication.Visitor{
		Begin:  func(c replication.Commit) error { s.tx = &Transaction{Commit: c}; return nil },
		Change: s.change,
		Commit: func(c replication.Commit) error { s.tx.Commit, s.tx.Whole = c, true; return s.end() },
	})
	if refusal, ok := errors.AsType[*replication.DecodingError](err); ok {
		s.summary.Refusal, err = refusal, nil
	}
	if err == nil && s.tx != nil {
		if err = s.end(); errors.Is(err, replication.ErrStop) {
			err = nil
		}
	}
	return s.summary, err
}

// TransactionOf returns a commit as findings give it.
func TransactionOf(c replication.Commit) diff.Transaction {
	return diff.Transaction{XID: c.XID, LSN: c.LSN, CommittedAt: c.Time.UTC()}
}

func (s *scan) gap(text string) {
	if !slices.Contains(s.summary.Gaps, text) {
		s.summary.Gaps = append(s.summary.Gaps, text)
	}
}

func (s *scan) change(change catalog.Change) error {
	sh, err := s.shape(change.Shape)
	if err != nil {
		return err
	}
	tx := s.tx
	tx.count(change)
	tx.Inserts = tx.Inserts || sh.applied && change.Operation == catalog.Insert
	at := TransactionOf(tx.Commit)
	if sh.lacking != nil {
		sh.lacking.Transaction = at
		tx.Faults = note(tx.Faults, *sh.lacking, tx.Changes)
	}
	for _, check := range sh.checks {
		switch fault := check.judge(change); {
		case fault.Proof == diff.Certain:
			tx.Faults = note(tx.Faults, check.risk.Sighting(fault, at, diff.Backlog), tx.Changes)
		case fault.Proof == diff.Suspected && check.current && !slices.ContainsFunc(tx.Suspects, func(f Fault) bool { return f.Finding.ID == check.risk.Finding.ID }):
			tx.Suspects = note(tx.Suspects, check.risk.Sighting(fault, at, diff.Backlog), tx.Changes)
		}
	}
	if err := s.lookUp(sh, change); err != nil || s.Change == nil {
		return err
	}
	return s.Change(tx, change)
}

func (tx *Transaction) count(change catalog.Change) {
	tx.Changes++
	i := slices.IndexFunc(tx.Tables, func(t TableChanges) bool { return t.Table == change.Shape.Table })
	if i < 0 {
		i, tx.Tables = len(tx.Tables), append(tx.Tables, TableChanges{change.Shape.Table, map[catalog.Operation]int{}})
	}
	tx.Tables[i].Counts[change.Operation]++
}

// note adds a change to the fault that it shares with others, or as a new one.
func note(faults []Fault, s diff.Sighting, change int) []Fault {
	i := slices.IndexFunc(faults, func(f Fault) bool {
		if f.Finding != nil && s.Finding != nil {
			return f.Finding.ID == s.Finding.ID
		}
		return f.Finding == s.Finding && f.Table == s.Table && slices.Equal(f.Columns, s.Columns)
	})
	if i < 0 {
		return append(faults, Fault{Sighting: s, Changes: ChangeSet{}.with(change)})
	}
	faults[i].Changes = faults[i].Changes.with(change)
	return faults
}

// lookUp hands a change to the guards of its table, which take them in order.
func (s *scan) lookUp(sh *shaped, change catalog.Change) error {
	if len(sh.guards) == 0 {
		return nil
	}
	if !slices.Contains(s.waiting, sh) {
		if slices.ContainsFunc(s.waiting, func(other *shaped) bool { return other.table == sh.table }) {
			if err := s.flush(); err != nil {
				return err
			}
		}
		s.waiting = append(s.waiting, sh)
	}
	pending := 0
	for _, guard := range sh.guards {
		pending = guard.Add(s.tx.Changes, change)
	}
	if pending < lookupBatch {
		return nil
	}
	return s.flush()
}

func (s *scan) flush() error {
	waiting := s.waiting
	s.waiting = nil
	for _, sh := range waiting {
		for _, guard := range sh.guards {
			conflicts, err := guard.Flush(s.ctx, s.Subscriber)
			switch {
			case errors.Is(err, peek.ErrDenied):
				sh.guards = nil
				s.gap(fmt.Sprintf("Conflicting rows in %[1]s were not looked for. On the subscriber: GRANT SELECT ON %[1]s TO %s; "+
					"and BYPASSRLS if it has row security.", sh.table, ident.Quote(s.Subscriber.Config().User)))
			case errors.Is(err, peek.ErrGaveUp), errors.Is(err, peek.ErrLostTrack):
				if len(s.tx.Faults) == 0 { // a value that is refused fails the query too
					s.gap(fmt.Sprintf("Conflicting rows in %s could not be looked for: %s.", sh.table, err))
				}
			case err != nil:
				return err
			case conflicts != nil:
				if err := s.conflict(sh, guard, conflicts); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// conflict notes the changes that an index refuses, unless the rows in their way
// are their own: a worker that runs may have applied them by now.
func (s *scan) conflict(sh *shaped, guard *peek.Guard, numbers []int) error {
	index := guard.Index
	// A change that fails before it reaches the index has no key to speak of.
	numbers = slices.DeleteFunc(numbers, func(n int) bool {
		return slices.ContainsFunc(s.tx.Faults, func(f Fault) bool { return f.Changes.Has(n) })
	})
	if len(numbers) == 0 || s.applied > s.tx.LSN {
		return nil
	}
	now, err := replication.Sample(s.ctx, s.Publisher, s.Subscriber, s.Link.Reader.Name, s.Link.Reader.Slot)
	if s.applied = now.Subscriber.Origin; err != nil || s.applied > s.tx.LSN {
		return err
	}
	sighting, known := sh.conflicts[index]
	if !known {
		sighting = s.Link.Conflict(s.Result.Findings, sh.table, index, diff.Transaction{})
		sh.conflicts[index] = sighting
	}
	if s.Blocked != nil && sighting.Finding.Rule == "row-conflict" {
		s.Blocked(sh.table, guard.Blockers())
	}
	sighting.Transaction = TransactionOf(s.tx.Commit)
	for _, number := range numbers {
		s.tx.Faults = note(s.tx.Faults, sighting, number)
	}
	for i, f := range s.tx.Faults {
		if f.Index == "" && f.Changes.Has(numbers[0]) {
			s.tx.Faults[i].Index = index.Name
		}
	}
	return nil
}

func (s *scan) end() error {
	if err := s.flush(); err != nil {
		return err
	}
	tx := s.tx
	s.tx = nil
	return s.Transaction(tx)
}
