package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// isAlive is true for a row of daemons whose lock another session holds. An id is
// never used again, so to lock that of an ended session keeps nobody out.
const isAlive = "NOT pg_try_advisory_xact_lock_shared(" + daemonLocks + ", id)"

// absence is how long the pairs of a daemon that has ended still count as configured.
const absence = time.Hour

// Offer is what a daemon is ready to do.
type Offer struct {
	// Daemon is the same for all sessions of a process, and for no other. Name is for people.
	Daemon string `json:"daemon"`
	Name   string `json:"name"`
	// Pairs gives each pair in its config the address of its publisher.
	Pairs map[string]string `json:"pairs"`
}

// Division gives each pair the [Offer.Daemon] that is to watch it.
type Division map[string]string

// Roster is the daemons that are running, oldest first, and what they have agreed on.
type Roster struct {
	Offers   []Offer
	Division Division
	revision int64
}

// Beat keeps the session alive, and returns the roster. It fails with [ErrNewer]
// once another release has upgraded the state.
func (m *Member) Beat(ctx context.Context) (r Roster, err error) {
	var found int
	var newest int64
	var backend uint32
	var offers, division string
	err = m.ask(ctx, `SELECT (`+versionQuery+`), (SELECT coalesce(max(id), 0) FROM outbox), pg_backend_pid(), revision, body,
		(SELECT '[' || coalesce(string_agg(body, ',' ORDER BY id), '') || ']' FROM daemons WHERE id = $1 OR `+isAlive+`) FROM division`,
		[]any{m.id}, &found, &newest, &backend, &r.revision, &division, &offers)
	switch {
	case err != nil:
		return r, err
	case backend != m.backend: // a pooler that the first check has missed
		return r, ErrFenced
	case newest != m.newest:
		m.newest = newest
		m.store.wake()
	}
	if err := checkVersion(found, m.store.engine); err != nil {
		return r, err
	}
	if err := errors.Join(asJSON[[]Offer]{&r.Offers}.Scan(offers), asJSON[Division]{&r.Division}.Scan(division)); err != nil {
		return r, m.store.engine.damaged(err)
	}
	r.Offers = latestOffers(r.Offers)
	return r, nil
}

// latestOffers leaves out a session that the server has yet to end, of a daemon that has a new one.
func latestOffers(offers []Offer) (latest []Offer) {
	for i, offer := range offers {
		if !slices.ContainsFunc(offers[i+1:], func(later Offer) bool { return later.Daemon == offer.Daemon }) {
			latest = append(latest, offer)
		}
	}
	return latest
}

// Propose replaces the roster's division, and reports false if another daemon has since.
func (m *Member) Propose(ctx context.Context, r Roster, next Division) (bool, error) {
	err := m.ask(ctx, "UPDATE division SET revision = revision + 1, body = $2 WHERE revision = $1 RETURNING revision",
		[]any{r.revision, asJSON[Division]{&next}}, nil)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// Roster is that of [Member.Beat] for an onlooker. It is empty for a state that is not shared.
func (s *Store) Roster(ctx context.Context) (r Roster, err error) {
	if _, shared := s.engine.(postgres); !shared {
		return r, nil
	}
	offers, err := collect(ctx, s, body[Offer], "SELECT body FROM daemons WHERE "+isAlive+" ORDER BY id")
	if err != nil {
		return r, err
	}
	divisions, err := collect(ctx, s, body[Division], "SELECT body FROM division")
	r.Offers = latestOffers(offers)
	r.Division, err = first(divisions, err, "the division of the pairs")
	return r, err
}

// offered returns the pairs in the configs of the daemons that share the state,
// with or without those that have ended and may be restarting.
func (s *Store) offered(ctx context.Context, ended bool) (map[string]bool, error) {
	if _, shared := s.engine.(postgres); !shared {
		return nil, nil
	}
	offers, err := collect(ctx, s, body[Offer], "SELECT body FROM daemons WHERE $1 OR "+isAlive+" ORDER BY id", ended)
	pairs := map[string]bool{}
	for _, offer := range latestOffers(offers) {
		for pair := range offer.Pairs {
			pairs[pair] = true
		}
	}
	return pairs, err
}

// ForgetDaemons forgets those that were found to have ended an hour ago. Time in
// which no daemon ran to find that out does not count.
func (s *Store) ForgetDaemons(ctx context.Context) error {
	if _, shared := s.engine.(postgres); !shared {
		return nil
	}
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "UPDATE daemons SET gone_at = now() WHERE gone_at IS NULL AND NOT ("+isAlive+")")
		if err == nil {
			_, err = tx.ExecContext(ctx, "DELETE FROM daemons WHERE gone_at < now() - make_interval(secs => $1)", absence.Seconds())
		}
		return err
	})
}
