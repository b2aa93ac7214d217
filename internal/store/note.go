package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/schemalag/schemalag/internal/incident"
)

// Note records what a command has found: new findings begin incidents, and those
// that are gone become [incident.Repaired]. It is safe beside a daemon, whose
// name for the pair it takes over, and which alone sends messages.
func (s *Store) Note(ctx context.Context, pair string, view incident.View, now time.Time) error {
	name, err := s.PairName(ctx, pair, view)
	if err == nil {
		err = s.adopt(ctx, name, view)
	}
	if err != nil {
		return err
	}
	watched, err := s.engine.watched(ctx, s, name)
	if err != nil {
		return err
	}
	note := func(pair string, view incident.View, skip func(incident.Incident) bool) error {
		t := &Tracker{store: s, pair: pair, skip: skip}
		_, err := t.step(ctx, nil, func(l *incident.Ledger) incident.Change { return l.Note(view, watched, now.UTC()) })
		return err
	}
	if name != pair {
		// While a side could not be read, the pair was known by the command's name alone.
		err = note(pair, incident.View{}, func(in incident.Incident) bool { return !in.Blind || in.Noted.IsZero() })
	}
	return errors.Join(err, note(name, view, func(in incident.Incident) bool { return elsewhere(&in, view) }))
}

// Unclosed returns the incidents of the view's links that are not final, oldest
// first, under whichever name the pair is stored.
func (s *Store) Unclosed(ctx context.Context, pair string, view incident.View) ([]incident.Incident, error) {
	pair, err := s.PairName(ctx, pair, view)
	if err != nil {
		return nil, err
	}
	found, err := collect(ctx, s, body[incident.Incident], "SELECT body FROM incidents WHERE pair = $1 AND final = 0 ORDER BY since, id", pair)
	return slices.DeleteFunc(found, func(in incident.Incident) bool {
		_, ok := view.Links[in.Finding.Link]
		return !ok || elsewhere(&in, view)
	}), err
}

// PairName returns the name under which a daemon knows the view's links, or else
// one that no daemon uses for other databases.
func (s *Store) PairName(ctx context.Context, pair string, view incident.View) (string, error) {
	live := databasesOf(view)
	if view.Unjudged || live == (Pair{}) {
		return pair, nil
	}
	known, err := s.Pairs(ctx)
	if err != nil {
		return "", err
	}
	type link struct{ pair, name string }
	sighted, err := collect(ctx, s, func(l *link) []any { return []any{&l.pair, &l.name} }, "SELECT pair, name FROM links")
	name := pair
	for _, k := range known {
		watches := slices.ContainsFunc(sighted, func(l link) bool { _, ok := view.Links[l.name]; return ok && l.pair == k.Name })
		switch same := live.SameDatabases(k); {
		case same && watches && k.Name == pair:
			return pair, err
		case same && watches:
			name = k.Name
		case !same && k.Name == name:
			name = view.Publisher.Server.String() + " → " + view.Subscriber.Server.String()
		}
	}
	return name, err
}

// adopt moves to the pair what commands have noted of its links under other names.
func (s *Store) adopt(ctx context.Context, pair string, view incident.View) error {
	others, err := collect(ctx, s, body[incident.Incident], `SELECT body FROM incidents
		WHERE pair <> $1 AND (final = 0 OR ended_at IS NULL) AND pair NOT IN (SELECT pair FROM links)`, pair)
	others = slices.DeleteFunc(others, func(in incident.Incident) bool {
		_, ok := view.Links[in.Finding.Link]
		return !ok || !sceneOf(&in).SameDatabases(databasesOf(view))
	})
	if err != nil || len(others) == 0 {
		return err
	}
	return s.write(ctx, func(tx *sql.Tx) error {
		for _, in := range others {
			// It is read again, as another process may have changed it since.
			var moved incident.Incident
			err := tx.QueryRowContext(ctx, "SELECT body FROM incidents WHERE id = $1", in.ID).Scan(body(&moved)...)
			if errors.Is(err, sql.ErrNoRows) {
				continue
			} else if err != nil {
				return err
			}
			moved.Pair = pair
			// A finding has one incident at a time in a pair, so a second one that nobody has touched goes.
			_, err = tx.ExecContext(ctx, `UPDATE incidents SET pair = $1, body = $4 WHERE id = $2
				AND (ended_at IS NOT NULL OR NOT EXISTS (SELECT 1 FROM incidents WHERE finding = $3 AND pair = $1 AND ended_at IS NULL))`,
				pair, in.ID, in.Finding.ID, asJSON[incident.Incident]{&moved})
			if err == nil && in.State == incident.Open {
				_, err = tx.ExecContext(ctx, "DELETE FROM incidents WHERE id = $1 AND pair <> $2", in.ID, pair)
			}
			if err == nil {
				err = touchPair(ctx, tx, in.Pair)
			}
			if err != nil {
				return err
			}
		}
		return touchPair(ctx, tx, pair)
	})
}

// elsewhere reports whether the incident is known to be of other databases than the view.
func elsewhere(in *incident.Incident, view incident.View) bool {
	then, now := sceneOf(in), databasesOf(view)
	differ := func(a, b Origin) bool { return a != Origin{} && b != Origin{} && !a.same(b) }
	return differ(then.Publisher, now.Publisher) || differ(then.Subscriber, now.Subscriber)
}

func databasesOf(view incident.View) (p Pair) {
	if view.Publisher != nil && view.Subscriber != nil {
		p.Publisher, p.Subscriber = OriginOf(view.Publisher.Server), OriginOf(view.Subscriber.Server)
	}
	return p
}

func sceneOf(in *incident.Incident) (p Pair) {
	if w, r := in.Scene.Writer, in.Scene.Reader; w != nil && r != nil {
		p.Publisher, p.Subscriber = Origin{w.Address, w.Database, w.SystemID}, Origin{r.Address, r.Database, r.SystemID}
	}
	return p
}
