package oracle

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
	"github.com/schemalag/schemalag/internal/backlog"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/pgerr"
	"github.com/schemalag/schemalag/internal/sqlparse"
	"github.com/schemalag/schemalag/replication"
)

const (
	beginRerun = `BEGIN; SET LOCAL lock_timeout = '3s'; SET LOCAL statement_timeout = '10s';
		SET LOCAL idle_in_transaction_session_timeout = '15s'; SET LOCAL standard_conforming_strings = on`
	// A commit that does not wait for the disk could not be read from the log at once.
	flushRerun = `SELECT pg_catalog.set_config('synchronous_commit', 'local', true)
		WHERE pg_catalog.current_setting('synchronous_commit') OPERATOR(pg_catalog.=) 'off'`
	// The locks that the transaction holds tell which tables it may have written.
	wroteRerun = `SELECT pg_catalog.pg_current_xact_id_if_assigned()::xid::text::int8, pg_catalog.pg_current_wal_flush_lsn()::text,
		ARRAY(SELECT relation::int8 FROM pg_catalog.pg_locks WHERE pid = pg_catalog.pg_backend_pid() AND relation IS NOT NULL
			AND mode IN ('RowExclusiveLock', 'AccessExclusiveLock'))`
	// followTime bounds the reading of the log, which begins where the subscription's slot does.
	followTime = time.Minute
)

// MayRerun says why a mutation could not be followed across the link now, if it could not.
func (s *Session) MayRerun() error {
	if f := s.halt(); f != nil {
		return fmt.Errorf("nothing was run: the subscription is stopped by %s", describe(*f))
	}
	return nil
}

// Rerun commits a script on the publisher, and samples what that sends. It rolls
// back instead if the subscription would be sure to halt. An error says whether it committed.
func (s *Session) Rerun(ctx context.Context, script Script) (*Mutation, error) {
	if err := errors.Join(s.MayRerun(), s.prepare(ctx)); err != nil {
		return nil, err
	}
	m, reader := &Mutation{}, s.Link.Reader
	var ours bool
	var failure error
	_, err := replication.ReadBacklog(ctx, replication.BacklogConfig{
		Conn: s.Replication, Publications: reader.Publications, LocalOnly: reader.LocalOnly, Slot: reader.Slot, MaxTime: followTime,
		Write: func(ctx context.Context) (before catalog.LSN, _ error) {
			m.XID, before, failure = s.commit(ctx, script)
			return before, failure
		},
	}, replication.Visitor{
		Begin: func(c replication.Commit) error {
			if ours = c.XID == m.XID; ours {
				m.Transaction = backlog.TransactionOf(c)
			}
			return nil
		},
		Change: func(change catalog.Change) error {
			if ours {
				s.sample(m, change, false)
			}
			return nil
		},
		Commit: func(replication.Commit) error {
			if ours {
				return replication.ErrStop
			}
			return nil
		},
	})
	switch {
	case failure != nil:
		return nil, failure
	case m.XID == 0 && errors.Is(err, replication.ErrNotAllowed):
		return nil, fmt.Errorf("nothing was run: following a mutation takes a direct connection and the REPLICATION right: %w", err)
	case m.XID == 0:
		return nil, fmt.Errorf("nothing was run, as it could not have been followed: %w", err)
	case err != nil:
		return nil, fmt.Errorf("transaction %d was committed, but could not be followed: %w", m.XID, err)
	}
	return m, nil
}

// commit runs the script, and returns its transaction and a position before that ends.
func (s *Session) commit(ctx context.Context, script Script) (uint32, catalog.LSN, error) {
	// A connection of its own, as the script may change any setting.
	conn, err := pgx.ConnectConfig(ctx, s.Publisher.Config())
	if err != nil {
		return 0, 0, fmt.Errorf("nothing was run: %w", err)
	}
	defer conn.Close(context.WithoutCancel(ctx)) // which rolls back what is not committed
	xid, before, err := s.attempt(ctx, conn, script)
	if err != nil {
		return 0, 0, fmt.Errorf("%w; nothing was committed", err)
	}
	if _, err := conn.Exec(ctx, "COMMIT"); err != nil {
		if refusal := pgerr.Refusal(err); refusal != nil {
			return 0, 0, fmt.Errorf("%s, at its end: %s; nothing was committed", script.Path, refusal.Message)
		}
		return 0, 0, fmt.Errorf("it is not known whether transaction %d was committed: %w", xid, err)
	}
	return xid, before, nil
}

func (s *Session) attempt(ctx context.Context, conn *pgx.Conn, script Script) (xid uint32, before catalog.LSN, err error) {
	if err := conn.PgConn().Exec(ctx, beginRerun).Close(); err != nil {
		return 0, 0, err
	}
	for _, statement := range script.Statements {
		// The extended protocol refuses a second statement, such as a COMMIT.
		if _, err := conn.PgConn().ExecParams(ctx, statement.SQL, nil, nil, nil, nil).Close(); err != nil {
			if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
				return 0, 0, fmt.Errorf("%s: line %d: %s", script.Path, statement.Line-1+sqlparse.LineAt(statement.SQL, int(refusal.Position)), refusal.Message)
			}
			return 0, 0, fmt.Errorf("%s: line %d: %w", script.Path, statement.Line, err)
		}
	}
	var assigned *uint32
	var flushed string
	var locked []int64
	if _, err = conn.Exec(ctx, flushRerun); err == nil {
		err = conn.QueryRow(ctx, wroteRerun).Scan(&assigned, &flushed, &locked)
	}
	if err != nil {
		return 0, 0, err
	} else if assigned == nil {
		return 0, 0, fmt.Errorf("%s changes no row", script.Path)
	}
	if f := s.haltedBy(locked); f != nil {
		return 0, 0, fmt.Errorf("%s would halt the subscription, as %s still stands", script.Path, describe(*f))
	}
	err = before.UnmarshalText([]byte(flushed))
	return *assigned, before, err
}

// haltedBy returns a finding that any write to one of the tables sets off, or nil. A partition
// can be sent under a name above it, and an excluded table halts the subscription all the same.
func (s *Session) haltedBy(tables []int64) *diff.Finding {
	written := map[catalog.Name]bool{}
	for _, t := range s.Link.Publisher.Tables {
		if slices.Contains(tables, int64(t.OID)) {
			for _, name := range lineage(s.Link.Publisher, t.Name) {
				written[name] = true
			}
		}
	}
	link, findings := s.Link, s.Result.Findings
	if link.Include != nil {
		link.Include = func(name catalog.Name) bool { return written[name] }
		findings = slices.Concat(findings, diff.Compare(link).Findings)
	}
	for _, f := range findings {
		if f.Impact == diff.Halts && f.When == diff.AnyWrite && written[f.Object.Table()] {
			return &f
		}
	}
	return nil
}

// Follow waits for a mutation that [Session.Rerun] has committed, and reads it back.
func (s *Session) Follow(ctx context.Context, m *Mutation) (Answer, error) {
	if err := s.prepare(ctx); err != nil {
		return Answer{}, err
	}
	if m.Tables == nil {
		return answer(incident.NotExercised, "Transaction %d was committed, but none of its changes was seen to be sent to this subscription.", m.XID), nil
	}
	a, _, err := s.follow(ctx, m)
	if f := s.halt(); f != nil && a.Grade == incident.NotExercised && !s.passed(m.LSN) {
		a.Grade, a.Detail = incident.Failed, fmt.Sprintf("Transaction %d has not crossed: %s.", m.XID, s.behind())
	}
	return a, err
}

// Offer puts a mutation into a finding's exhibit, if it tries the repair.
func (s *Session) Offer(ctx context.Context, m *Mutation, f diff.Finding, e *Exhibit) error {
	err := s.Keep(ctx, f, e)
	if err == nil && s.standing(f) == nil && s.exercises(m, f, e.Subject) {
		e.Rerun = m
	}
	return err
}
