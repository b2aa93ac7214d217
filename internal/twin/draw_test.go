package twin_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/twin"
)

func unbuildable(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*twin.Unbuildable](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want it to be unbuildable with %q", err, want)
	}
}

func TestDrawWithFewRights(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, `CREATE TABLE plain (id int); CREATE TABLE "Closed*" (id int); CREATE TABLE guarded (id int);
		ALTER TABLE guarded ENABLE ROW LEVEL SECURITY; INSERT INTO plain VALUES (1), (NULL); INSERT INTO guarded VALUES (2)`)
	pair := pairOf(t, link.Pub, link.Sub, "app")
	link.Sub.Exec(t, "GRANT SELECT ON ALL TABLES IN SCHEMA public TO app")
	_, err := twin.Draw(t.Context(), pair, 5)
	unbuildable(t, err, "Grant SELECT on the publisher's tables to app")

	link.Pub.Exec(t, "GRANT SELECT ON plain, guarded TO app")
	b, err := twin.Draw(t.Context(), pair, 5)
	must(t, err)
	if samples := b.Publisher.Samples; len(samples) != 1 || *samples[0].Rows[0][0] != "1" || samples[0].Rows[1][0] != nil || b.Subscriber.Samples != nil {
		t.Errorf("samples: %v and %v", samples, b.Subscriber.Samples)
	}
	if !slices.ContainsFunc(b.Notes, func(note string) bool {
		return strings.Contains(note, "public.guarded: SELECT is missing or row security")
	}) {
		t.Errorf("notes: %q", b.Notes)
	}
	if len(b.Doubts) != 1 || b.Doubts[0].Object.Name != "Closed*" {
		t.Errorf("doubts: %v", b.Doubts)
	}

	pooled := pair
	pooled.Publisher, err = dsn.Parse(link.Pub.Pgbouncer(t, "app"))
	must(t, err)
	_, err = twin.Draw(t.Context(), pooled, 5)
	unbuildable(t, err, "through a pooler")

	pair.Publisher, pair.Subscriber = pair.Subscriber, pair.Publisher
	_, err = twin.Draw(t.Context(), pair, 5)
	unbuildable(t, err, "swapped")
}

func TestDrawWithPasswordGivesWayToLocks(t *testing.T) {
	t.Parallel()
	// The lock takes a transaction id, for which new slots on a shared server would wait.
	pubDB, subDB := pgtest.Start(t, nil).NewDB(t), pgtest.Subscriber(t).NewDB(t)
	pubDB.Exec(t, "CREATE TABLE orders (id int); CREATE PUBLICATION pub FOR ALL TABLES")
	pair := pairOf(t, pubDB, subDB, "monitor")
	pubDB.Exec(t, `ALTER ROLE monitor PASSWORD 'it''s hush'; DO $$ BEGIN EXECUTE format(
		'COPY (VALUES (''local all monitor scram-sha-256''), (''local all all trust'')) TO %L', current_setting('hba_file')); END $$`)
	must(t, pubDB.Server.Reload())
	pgtest.Eventually(t, "a password to be asked for", func() bool {
		conn, err := pair.Publisher.Connect(t.Context())
		return err != nil || conn.Close(t.Context()) != nil
	})
	withPassword, err := dsn.Parse(pubDB.DSN("monitor") + "&password=it%27s%20hush")
	must(t, err)
	pair.Publisher, pair.Publications = withPassword, []string{"pub"}
	b, err := twin.Draw(t.Context(), pair, 5)
	if must(t, err); len(b.Links) != 1 || b.Links[0].Name != "pub (planned)" || !b.Links[0].Fresh {
		t.Errorf("links: %+v", b.Links)
	}
	_, err = pubDB.Connect(t, "postgres").Exec(t.Context(), "BEGIN; LOCK orders")
	must(t, err)
	_, err = twin.Draw(t.Context(), pair, 5)
	unbuildable(t, err, "is locked")
}

func TestWhatIsNotInstalled(t *testing.T) {
	t.Parallel()
	const schema = "CREATE TABLE public.t (id int); CREATE PUBLICATION pub;"
	for text, want := range map[string]string{
		"-- Dumped from database version 97.1\n" + schema:              "apt-get install postgresql-97",
		"CREATE EXTENSION IF NOT EXISTS \"no-such\" CASCADE;" + schema: `Install "no-such" for the PostgreSQL`,
	} {
		b, err := twin.FromDumps(twin.Dump{Name: "pub.sql", Text: text}, twin.Dump{Name: "sub.sql", Text: schema}, "", nil)
		must(t, err)
		_, err = twin.Build(t.Context(), b, twin.Options{})
		unbuildable(t, err, want)
	}
}
