// Package oracle decides whether a repair has worked, by reading rows back.
//
// A true apply, a SKIP, an advanced origin and a table that is not subscribed
// all move a subscription past a transaction, so a position proves nothing. While
// a subscription is halted, [Session.Keep] puts a sample of the failing
// transaction into an [Exhibit]. After the repair, [Session.Judge] looks for those
// rows on both sides. Where nothing had failed, it looks for a later write instead.
//
// Only [Session.Rerun] writes. All else is read-only, short, and gives way to locks.
package oracle

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/backlog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/peek"
)

// How long one query may take. The publisher is the one to spare.
const (
	publisherTimeout  = time.Second
	subscriberTimeout = 5 * time.Second
)

// Session is one look at a link that has just been judged. Its methods' errors
// mean that a server did not answer.
type Session struct {
	backlog.Source
	// Deadline is until when the subscriber may take to get past a transaction.
	Deadline   time.Time
	ShowValues bool

	mirrors []diff.Mirror
	// tracked is set if the subscriber records each commit's origin.
	tracked bool
	// lenient is set while an incident is judged, which is not to answer for another.
	lenient bool
	// stalled is set once the subscriber has failed to catch up.
	stalled bool
	seals   map[catalog.Name]string
	// captured has the transactions that were looked for in the backlog, and nil for one not found.
	captured map[catalog.LSN]*Mutation
	compared map[catalog.Name]diff.RowReport
}

// Answer is a proof with what goes beside it.
type Answer struct {
	incident.Proof
	// Undone is set if the publisher's change was taken back, so nothing is left to prove.
	Undone bool
	// Advice names the rights and settings that would give a better grade.
	Advice []string
	// Values are the keys of rows that were lost, if they were asked for.
	Values []string
	// Costly is set if whole tables were compared.
	Costly bool
}

func answer(grade incident.Grade, format string, args ...any) Answer {
	return Answer{Proof: incident.Proof{Grade: grade, At: time.Now().UTC(), Detail: fmt.Sprintf(format, args...)}}
}

// prepare reads what every judgement needs, once.
func (s *Session) prepare(ctx context.Context) error {
	if s.mirrors != nil {
		return nil
	}
	whole := s.Link
	whole.Include = nil // an excluded table loses its rows all the same
	s.mirrors = append([]diff.Mirror{}, whole.Mirrors()...)
	return s.ask(ctx, diff.Subscriber, "SELECT current_setting('track_commit_timestamp')::bool", nil, []any{&s.tracked}, func() {})
}

func (s *Session) ask(ctx context.Context, side diff.Side, sql string, args, dest []any, row func()) error {
	if side == diff.Publisher {
		return peek.Query(ctx, s.Publisher, publisherTimeout, sql, args, dest, row)
	}
	return peek.Query(ctx, s.Subscriber, subscriberTimeout, sql, args, dest, row)
}

func (s *Session) snapshot(side diff.Side) *catalog.Snapshot {
	if side == diff.Publisher {
		return s.Link.Publisher
	}
	return s.Link.Subscriber
}

// trouble returns the worst finding that is trouble and meets the condition, or nil.
func (s *Session) trouble(meets func(diff.Finding) bool) *diff.Finding {
	if i := slices.IndexFunc(s.Result.Findings, func(f diff.Finding) bool { return f.Impact.Trouble() && meets(f) }); i >= 0 {
		return &s.Result.Findings[i]
	}
	return nil
}

// halt returns the finding that keeps the subscription from applying anything, or nil.
func (s *Session) halt() *diff.Finding {
	return s.trouble(func(f diff.Finding) bool {
		return f.Impact == diff.Halts && f.Status == diff.Reproduced && f.Rule != "sync-failing"
	})
}

// subscribed returns the state of a table's initial copy, or "" if it is not subscribed.
func (s *Session) subscribed(table catalog.Name) catalog.SyncState {
	if t := s.Link.Reader.Table(table); t != nil {
		return t.State
	}
	return ""
}

func (s *Session) grant(side diff.Side, table catalog.Name) string {
	conn := s.Publisher
	if side == diff.Subscriber {
		conn = s.Subscriber
	}
	return fmt.Sprintf("On the %s: GRANT SELECT ON %s TO %s; and BYPASSRLS if it has row security.", side, table, ident.Quote(conn.Config().User))
}
