package signature_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/signature"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// shelf keeps signatures as the store does, in JSON.
type shelf map[catalog.Name]struct{ stamp, body string }

func (s shelf) Stamps(context.Context) (map[catalog.Name]string, error) {
	stamps := map[catalog.Name]string{}
	for name, kept := range s {
		stamps[name] = kept.stamp
	}
	return stamps, nil
}

func (s shelf) Load(_ context.Context, name catalog.Name) (kept *signature.Signature, err error) {
	if row, ok := s[name]; ok {
		err = json.Unmarshal([]byte(row.body), &kept)
	}
	return kept, err
}

func (s shelf) Save(_ context.Context, signatures []*signature.Signature) error {
	for _, kept := range signatures {
		body, err := json.Marshal(kept)
		if err != nil {
			return err
		}
		s[kept.Table] = struct{ stamp, body string }{kept.Stamp, string(body)}
	}
	return nil
}

func (s shelf) Forget(_ context.Context, names []catalog.Name) error {
	for _, name := range names {
		delete(s, name)
	}
	return nil
}

// watcher does what the daemon does, on a database with a publication "pub".
type watcher struct {
	t     *testing.T
	db    *pgtest.DB
	admin *pgx.Conn
	conn  *pgx.Conn
	shelf shelf
	now   time.Time
}

func watch(t *testing.T, server *pgtest.Server, role, schema string) *watcher {
	db := server.NewDB(t)
	db.Exec(t, schema)
	return &watcher{t, db, db.Connect(t, "postgres"), db.Connect(t, role), shelf{}, time.Now()}
}

func (w *watcher) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *watcher) exec(format string, args ...any) {
	w.t.Helper()
	_, err := w.admin.Exec(w.t.Context(), fmt.Sprintf(format, args...))
	w.check(err)
}

// analyze waits until the ANALYZE is counted, which on PostgreSQL 14 comes later.
func (w *watcher) analyze(tables ...string) {
	w.t.Helper()
	var began time.Time
	w.check(w.admin.QueryRow(w.t.Context(), "SELECT now()").Scan(&began))
	for _, table := range tables {
		w.exec("ANALYZE %s", table)
	}
	pgtest.Eventually(w.t, "the ANALYZE to be counted", func() (counted bool) {
		const sql = "SELECT bool_and(coalesce(pg_stat_get_last_analyze_time(name::regclass) >= $1, false)) FROM unnest($2::text[]) name"
		w.check(w.admin.QueryRow(w.t.Context(), sql, began, tables).Scan(&counted))
		return counted
	})
}

func (w *watcher) tables() []signature.Table {
	w.t.Helper()
	snap, err := catalog.Read(w.t.Context(), w.conn)
	w.check(err)
	return signature.Tables([]diff.Link{{Pair: diff.Pair{Publisher: snap, Subscriber: snap, Publications: []string{"pub"}}}})
}

// update takes a reading, an hour after the one before.
func (w *watcher) update() signature.Result {
	w.t.Helper()
	w.now = w.now.Add(time.Hour)
	result, err := signature.Update(w.t.Context(), w.conn, w.tables(), w.shelf, w.now)
	w.check(err)
	w.check(w.shelf.Save(w.t.Context(), result.Asking))
	return result
}
