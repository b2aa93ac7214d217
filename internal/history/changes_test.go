package history_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/history"
	"github.com/schemalag/schemalag/internal/pattern"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// read takes a snapshot as a plain role, with or without the expressions' text.
func read(t *testing.T, db *pgtest.DB, deparse bool) *catalog.Snapshot {
	t.Helper()
	conn := db.Connect(t, "app")
	defer conn.Close(t.Context())
	snap, err := catalog.Read(t.Context(), conn)
	if err == nil && deparse {
		err = catalog.Deparse(t.Context(), conn, snap.Exprs())
	}
	if err != nil {
		t.Fatal(err)
	}
	return snap
}

func lines(changes []history.Change) (text string) {
	for _, c := range changes {
		text += fmt.Sprintf("%s %s: %s\n", c.Kind, c.Class, c.Line)
	}
	return text
}

func heads(changes []history.Change) (text []string) {
	for _, c := range changes {
		text = append(text, fmt.Sprint(c.Kind, " ", c.Class, " ", c.Object))
	}
	return text
}

// TestMigrations plays testdata: after "schema", each file of SQL is followed by
// the changes that it makes. One named "since N" needs that version.
func TestMigrations(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			files := txtar.Parse(data).Files
			db := pgtest.Publisher(t).NewDB(t)
			db.Exec(t, string(files[0].Data))
			before, bareBefore := read(t, db, true), read(t, db, false)
			for i := 1; i < len(files); i += 2 {
				step := files[i]
				if since, _ := strconv.Atoi(strings.TrimPrefix(step.Name, "since ")); since > before.Server.Major() {
					continue
				}
				db.Exec(t, string(step.Data))
				after, bareAfter := read(t, db, true), read(t, db, false)
				changes := history.Changes(before, after, pattern.Filter{})
				if diff := cmp.Diff(string(files[i+1].Data), lines(changes)); diff != "" {
					t.Errorf("after %s(-want +got):\n%s", step.Data, diff)
				}
				if diff := cmp.Diff(heads(changes), heads(history.Changes(bareBefore, bareAfter, pattern.Filter{}))); diff != "" && step.Name != "needs text" {
					t.Errorf("without the text of expressions, after %s(-with +without):\n%s", step.Data, diff)
				}
				if same := history.Changes(bareAfter, after, pattern.Filter{}); len(same) > 0 {
					t.Errorf("nothing was changed, but:\n%s", lines(same))
				}
				before, bareBefore = after, bareAfter
			}
		})
	}
}

func TestTwoDatabasesAreMatchedByName(t *testing.T) {
	a, b := pgtest.Publisher(t).NewDB(t), pgtest.Publisher(t).NewDB(t)
	a.Exec(t, `CREATE TYPE mood AS ENUM ('sad', 'ok', ''); CREATE TYPE point2 AS (x int, y int); CREATE DOMAIN code AS int;
		CREATE TABLE t (id serial PRIMARY KEY, m mood DEFAULT 'ok' CHECK (m <> 'sad'), old text);
		CREATE TABLE p (a int, b int) PARTITION BY RANGE (a)`)
	b.Exec(t, `CREATE TYPE mood AS ENUM ('ok', 'sad', ''); CREATE TYPE point2 AS (y int, x int); CREATE DOMAIN code AS text;
		CREATE TABLE t (fresh text, m mood DEFAULT 'ok' CHECK (m <> 'sad'), id serial PRIMARY KEY);
		CREATE TABLE p (a int, b int) PARTITION BY LIST ((a + b))`)
	want := `altered server: database changed from ` + a.Name + ` to ` + b.Name + `
retyped type: type public.code retyped from domain of integer to domain of text
altered label: order of the labels of type public.mood changed from 'sad', 'ok', '' to 'ok', 'sad', ''
altered field: order of the fields of type public.point2 changed from x integer, y integer to y integer, x integer
altered partition: partition key of partitioned table public.p changed from range (a) to list ((a + b))
removed column: column public.t.old removed
added column: column public.t.fresh added: text
`
	if diff := cmp.Diff(want, lines(history.Changes(read(t, a, true), read(t, b, true), pattern.Filter{}))); diff != "" {
		t.Error(diff)
	}
}

func TestFilterAndFields(t *testing.T) {
	db := pgtest.Publisher(t).NewDB(t)
	db.Exec(t, `CREATE TABLE kept (id int); CREATE TABLE tmp_a (id int); CREATE TABLE leaves (id int); CREATE PUBLICATION pub`)
	before := read(t, db, false)
	db.Exec(t, `ALTER TABLE kept ALTER id TYPE bigint; ALTER TABLE tmp_a ADD x int; CREATE TABLE tmp_b ();
		ALTER TABLE leaves RENAME TO tmp_c; ALTER PUBLICATION pub ADD TABLE tmp_a`)
	filter, err := pattern.NewFilter(nil, []string{"tmp_*"})
	if err != nil {
		t.Fatal(err)
	}
	want := []history.Change{{
		Kind: history.Retyped, Category: "retyped", Class: history.Column, Object: "public.kept.id", Table: catalog.Name{Schema: "public", Name: "kept"},
		Before: "integer", After: "bigint", Line: "column public.kept.id retyped from integer to bigint",
	}, {
		Kind: history.Renamed, Category: "renamed", Class: history.Table, Object: "public.tmp_c", Table: catalog.Name{Schema: "public", Name: "tmp_c"},
		Before: "public.leaves", After: "public.tmp_c", Line: "table public.tmp_c renamed from public.leaves",
	}}
	if diff := cmp.Diff(want, history.Changes(before, read(t, db, false), filter)); diff != "" {
		t.Error(diff)
	}
}

func TestSubscription(t *testing.T) {
	link := pgtest.NewLink(t, `CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY)`)
	publisher, before := read(t, link.Pub, false), read(t, link.Sub, false)
	link.Pub.Exec(t, `INSERT INTO a VALUES (1)`)
	link.Settle(t)
	if changes := history.Changes(publisher, read(t, link.Pub, false), pattern.Filter{}); len(changes) > 0 {
		t.Errorf("only a slot has moved, but:\n%s", lines(changes))
	}
	link.Pub.Exec(t, `CREATE TABLE c (id int); DROP TABLE b`)
	link.Sub.Exec(t, strings.ReplaceAll(`CREATE TABLE c (id int); ALTER SUBSCRIPTION $ REFRESH PUBLICATION WITH (copy_data = false);
		ALTER SUBSCRIPTION $ DISABLE; ALTER SUBSCRIPTION $ SET (binary = true); ALTER TABLE a RENAME TO z;
		ALTER SUBSCRIPTION $ RENAME TO s`, "$", link.Name))
	after := read(t, link.Sub, false)
	link.Sub.Exec(t, "ALTER SUBSCRIPTION s RENAME TO "+link.Name)
	want := `added table: table public.c added: id integer
renamed table: table public.z renamed from public.a
renamed subscription: subscription s renamed from ` + link.Name + `
altered subscription: option enabled of subscription s changed from on to off
altered subscription: option binary of subscription s changed from off to on
removed subscribed-table: table public.b removed from subscription s
added subscribed-table: table public.c added to subscription s
`
	if diff := cmp.Diff(want, lines(history.Changes(before, after, pattern.Filter{}))); diff != "" {
		t.Error(diff)
	}
}

func TestServerAndRights(t *testing.T) {
	snapshot := func(version int, denied *catalog.Denial, unqualified ...string) *catalog.Snapshot {
		return &catalog.Snapshot{
			Server:    catalog.Server{Version: version, Address: fmt.Sprint(version)},
			Functions: []*catalog.Function{{Signature: "public.f()", Unqualified: unqualified}},
			Subscriptions: []*catalog.Subscription{{Name: "s", Receiving: denied == nil, Tables: []catalog.SubscribedTable{
				{Name: catalog.Name{Schema: "public", Name: "t"}, Denied: denied},
			}}},
		}
	}
	after := snapshot(180001, &catalog.Denial{Role: "app", Select: true, Writes: catalog.Operations{Update: true}})
	want := `altered server: server_version changed from 17.4 to 18.1
removed function: names left to search_path by function public.f() removed; it was g
added denial: lack of rights on public.t in subscription s set to select, update as app
`
	if diff := cmp.Diff(want, lines(history.Changes(snapshot(170004, nil, "g"), after, pattern.Filter{}))); diff != "" {
		t.Error(diff)
	}
}
