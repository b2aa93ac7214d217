package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/signature"
	"github.com/schemalag/schemalag/notify"
)

// sameNews is how long a question that one pair has sent is not sent again by
// another with the same publisher.
const sameNews = time.Hour

// Signatures is one pair's [signature.Shelf], with the questions that it has raised.
type Signatures struct {
	store *Store
	pair  string
}

// Signatures returns those of a pair.
func (s *Store) Signatures(pair string) Signatures { return Signatures{s, pair} }

// Stamps returns the stamp of each signature.
func (s Signatures) Stamps(ctx context.Context) (map[catalog.Name]string, error) {
	type row struct {
		table catalog.Name
		stamp string
	}
	rows, err := collect(ctx, s.store, func(r *row) []any { return []any{&r.table.Schema, &r.table.Name, &r.stamp} },
		"SELECT schema_name, table_name, stamp FROM signatures WHERE pair = $1", s.pair)
	stamps := make(map[catalog.Name]string, len(rows))
	for _, r := range rows {
		stamps[r.table] = r.stamp
	}
	return stamps, err
}

// Load returns a table's signature, or nil.
func (s Signatures) Load(ctx context.Context, table catalog.Name) (*signature.Signature, error) {
	found, err := collect(ctx, s.store, body[signature.Signature],
		"SELECT body FROM signatures WHERE pair = $1 AND schema_name = $2 AND table_name = $3", s.pair, table.Schema, table.Name)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// Save adds or replaces signatures.
func (s Signatures) Save(ctx context.Context, signatures []*signature.Signature) error {
	return s.store.write(ctx, func(tx *sql.Tx) error { return s.save(ctx, tx, signatures) })
}

func (s Signatures) save(ctx context.Context, tx *sql.Tx, signatures []*signature.Signature) error {
	return execEach(ctx, tx, `INSERT INTO signatures VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (pair, schema_name, table_name) DO UPDATE SET stamp = excluded.stamp, hidden = excluded.hidden, body = excluded.body`,
		signatures, func(g *signature.Signature) []any {
			return []any{s.pair, g.Table.Schema, g.Table.Name, g.Stamp, asFlag(g.Hidden), asJSON[signature.Signature]{g}}
		})
}

// Forget drops the signatures of tables. Their questions stay.
func (s Signatures) Forget(ctx context.Context, tables []catalog.Name) error {
	return s.store.write(ctx, func(tx *sql.Tx) error {
		return execEach(ctx, tx, "DELETE FROM signatures WHERE pair = $1 AND schema_name = $2 AND table_name = $3",
			tables, func(t catalog.Name) []any { return []any{s.pair, t.Schema, t.Name} })
	})
}

// Hidden returns the tables of which the daemon's role could not see all statistics.
func (s Signatures) Hidden(ctx context.Context) ([]catalog.Name, error) {
	return collect(ctx, s.store, func(t *catalog.Name) []any { return []any{&t.Schema, &t.Name} },
		"SELECT schema_name, table_name FROM signatures WHERE pair = $1 AND hidden = 1 ORDER BY schema_name, table_name", s.pair)
}

// Ask keeps the questions and the signatures behind them, and queues messages, all
// or nothing. compose is given the questions that no other pair has just sent.
func (s Signatures) Ask(ctx context.Context, publisher Origin, r signature.Result, compose func([]signature.Question) []notify.Message, notifiers []string) error {
	defer s.store.wake()
	return s.store.write(ctx, func(tx *sql.Tx) error {
		var news []signature.Question
		for _, q := range r.Questions {
			subject := fmt.Sprintf("%q", []string{publisher.Address, publisher.Database, q.Object.String(), q.Seen, q.Channel})
			var sent int
			err := tx.QueryRowContext(ctx, "SELECT count(*) FROM questions WHERE subject = $1 AND asked_at > $2 AND pair <> $3",
				subject, asMicros{new(q.At.Add(-sameNews))}, s.pair).Scan(&sent)
			if err != nil {
				return err
			}
			if sent == 0 {
				news = append(news, q)
			}
			_, err = tx.ExecContext(ctx, "INSERT INTO questions VALUES ($1, $2, $3, $4)", s.pair, asMicros{&q.At}, subject, asJSON[signature.Question]{&q})
			if err != nil {
				return err
			}
		}
		var change incident.Change
		for _, m := range compose(news) {
			change.Messages = append(change.Messages, incident.Message{Message: m})
		}
		if err := enqueue(ctx, tx, change, notifiers); err != nil {
			return err
		}
		return s.save(ctx, tx, r.Asking)
	})
}

// Questions returns those that were asked since a time, newest first.
func (s Signatures) Questions(ctx context.Context, since time.Time) ([]signature.Question, error) {
	return collect(ctx, s.store, body[signature.Question],
		"SELECT body FROM questions WHERE pair = $1 AND asked_at >= $2 ORDER BY asked_at DESC, subject", s.pair, asMicros{&since})
}
