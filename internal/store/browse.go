package store

import (
	"context"
	"fmt"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/signature"
)

// Window is a part of a long list, for a reader who pages through it.
type Window struct {
	// Pair is empty for all pairs.
	Pair          string
	Offset, Limit int
}

// BrowseIncidents returns incidents: first those that are not final, and the newest first.
func (s *Store) BrowseIncidents(ctx context.Context, w Window) ([]incident.Incident, error) {
	return collect(ctx, s, body[incident.Incident], `SELECT body FROM incidents WHERE id IN (
			SELECT id FROM incidents WHERE $1 = '' OR pair = $1 ORDER BY final, since DESC, id LIMIT $2 OFFSET $3
		) ORDER BY final, since DESC, id`, w.Pair, w.Limit, w.Offset)
}

// CountIncidents counts those of a pair, or of all if that is empty, that are not final and that are.
func (s *Store) CountIncidents(ctx context.Context, pair string) (waiting, final int, err error) {
	counts, err := collect(ctx, s, func(n *[2]int) []any { return []any{&n[0], &n[1]} },
		"SELECT count(*), coalesce(sum(final), 0) FROM incidents WHERE $1 = '' OR pair = $1", pair)
	n, err := first(counts, err, "the number of incidents")
	return n[0] - n[1], n[1], err
}

// BrowseUnproven returns the incidents whose findings are gone and that are not final, the newest first.
func (s *Store) BrowseUnproven(ctx context.Context, limit int) ([]incident.Incident, error) {
	return collect(ctx, s, body[incident.Incident], `SELECT body FROM incidents
		WHERE final = 0 AND ended_at IS NOT NULL ORDER BY since DESC, id LIMIT $1`, limit)
}

// LatestIncident names a finding's latest incident in a pair, or returns [ErrNotFound].
func (s *Store) LatestIncident(ctx context.Context, pair string, finding diff.ID) (incident.ID, error) {
	found, err := collect(ctx, s, only[incident.ID], "SELECT id FROM incidents WHERE finding = $1 AND pair = $2 ORDER BY since DESC LIMIT 1", finding, pair)
	return first(found, err, fmt.Sprintf("an incident of finding %q", finding))
}

// Contemporaries returns the incidents of the same pair that stood at some time while this one did, oldest first.
func (s *Store) Contemporaries(ctx context.Context, in *incident.Incident) ([]incident.Incident, error) {
	until := in.Ended
	if until.IsZero() {
		until = time.Now().AddDate(1, 0, 0) // the clocks of daemons differ
	}
	return collect(ctx, s, body[incident.Incident], `SELECT body FROM incidents
		WHERE pair = $1 AND (ended_at IS NULL OR ended_at >= $2) AND since <= $3 ORDER BY since, id`, in.Pair, asMicros{&in.Since}, asMicros{&until})
}

// Milestone is a point in the history: a snapshot, or questions that were asked together.
type Milestone struct {
	Pair string
	At   time.Time
	// Entry is 0 for questions.
	Entry EntryID
}

// BrowseHistory returns milestones, the newest first.
func (s *Store) BrowseHistory(ctx context.Context, w Window) ([]Milestone, error) {
	return collect(ctx, s, func(m *Milestone) []any { return []any{&m.Pair, asMicros{&m.At}, &m.Entry} },
		`SELECT pair, taken_at, id FROM snapshots WHERE $1 = '' OR pair = $1
		UNION ALL SELECT DISTINCT pair, asked_at, 0 FROM questions WHERE $1 = '' OR pair = $1
		ORDER BY 2 DESC, 3 DESC, 1 LIMIT $2 OFFSET $3`, w.Pair, w.Limit, w.Offset)
}

// QuestionsAt returns the questions of a milestone.
func (s *Store) QuestionsAt(ctx context.Context, m Milestone) ([]signature.Question, error) {
	return collect(ctx, s, body[signature.Question], "SELECT body FROM questions WHERE pair = $1 AND asked_at = $2 ORDER BY subject", m.Pair, asMicros{&m.At})
}

// EntryAndPrevious returns an entry, and the one before it of the same pair and side, which is zero if there is none.
func (s *Store) EntryAndPrevious(ctx context.Context, id EntryID) (entry, previous Entry, err error) {
	found, err := s.entries(ctx, "WHERE id = $1", id)
	if entry, err = first(found, err, fmt.Sprintf("snapshot %d", id)); err != nil {
		return entry, previous, err
	}
	found, err = s.entries(ctx, "WHERE pair = $1 AND side = $2 AND (taken_at < $3 OR taken_at = $3 AND id < $4) ORDER BY taken_at DESC, id DESC LIMIT 1",
		entry.Pair, entry.Side, asMicros{&entry.TakenAt}, id)
	if len(found) > 0 {
		previous = found[0]
	}
	return entry, previous, err
}
