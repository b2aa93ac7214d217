package twin_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/twin"
)

func dump(t *testing.T, db *pgtest.DB, flags ...string) twin.Dump {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), db.Server.Tool("pg_dump"), append(flags, "--schema-only", db.DSN("postgres"))...)
	cmd.Env = db.Server.Env()
	text, err := cmd.Output()
	must(t, err)
	return twin.Dump{Name: db.Name + ".sql", Text: string(text)}
}

func TestTwinOfDumps(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, `CREATE TABLE orders (id int PRIMARY KEY); ALTER TABLE orders OWNER TO app; GRANT SELECT ON orders TO applier;
		CREATE FUNCTION native(int) RETURNS int LANGUAGE internal AS 'int4abs';
		CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM orders`)
	b, err := twin.FromDumps(dump(t, link.Pub, "--clean", "--create"), dump(t, link.Sub), "", nil)
	must(t, err)
	if bundle, err := b.Encode(); err != nil || strings.Contains(string(bundle), "postgres://") || b.Originals().Publisher != nil {
		t.Errorf("the bundle: %v\n%s", err, bundle)
	}
	built := build(t, b, twin.Options{Superuser: true})
	if doubts := built.Doubts(); len(doubts) != 1 || doubts[0].Object.Name != link.Name {
		t.Errorf("doubts: %v", doubts)
	}
	s := deal(t, built, twin.Rows{})
	s.expect(t, pub, "SELECT current_database(), count FROM total", link.Pub.Name+"|0")
	s.expect(t, sub, "SELECT count(*), native(-2), has_table_privilege('applier', 'orders', 'SELECT') FROM orders", "3|2|t")
	s.run(t, sub, "BEGIN; GRANT SELECT ON orders TO unheard_of, nor_this; CREATE EXTENSION file_fdw; COMMIT")

	// Even a superuser's migration keeps the subscription at home.
	production := "'" + link.Pub.DSN("postgres") + "'"
	for _, sql := range []string{"ALTER SUBSCRIPTION " + link.Name + " CONNECTION " + production, "CREATE SUBSCRIPTION s CONNECTION " + production + " PUBLICATION pub WITH (create_slot = false)"} {
		if f := s.refused(t, sub, "DO $$ BEGIN "+sql+"; END $$"); !f.Forbidden {
			t.Errorf("%s: %v", sql, f)
		}
	}
}

func TestLinksOfDumps(t *testing.T) {
	const (
		schema       = "CREATE TABLE public.t (id int);\n"
		publications = schema + "CREATE PUBLICATION a; CREATE PUBLICATION \"B, b\";"
		subscribed   = schema + `CREATE SUBSCRIPTION "It's" CONNECTION 'password=''x'' PUBLICATION y' PUBLICATION a, "B, b" WITH (connect = false, binary = true, origin = none);
			CREATE SUBSCRIPTION far CONNECTION '' PUBLICATION c;`
	)
	for name, tc := range map[string]struct {
		pub, sub, subscription string
		publications           []string
		want                   twin.Link
		err                    string
	}{
		"the dump's own":       {pub: publications, sub: subscribed, want: twin.Link{Name: "It's", Publications: []string{"a", "B, b"}, Binary: true, LocalOnly: true}},
		"chosen by name":       {pub: publications, sub: subscribed, subscription: "far", want: twin.Link{Name: "far", Publications: []string{"c"}}},
		"from the arguments":   {pub: publications, sub: schema, subscription: "s", publications: []string{"a"}, want: twin.Link{Name: "s", Publications: []string{"a"}}},
		"all publications":     {pub: publications, sub: schema, want: twin.Link{Name: "a+B, b (planned)", Publications: []string{"a", "B, b"}}},
		"no such subscription": {pub: publications, sub: subscribed, subscription: "s", err: "sub.sql has no subscription s"},
		"swapped":              {pub: subscribed, sub: publications, err: "pub.sql has no publication"},
		"not a dump":           {pub: "SELECT 1", sub: schema, err: "pub.sql makes no object"},
	} {
		b, err := twin.FromDumps(twin.Dump{Name: "pub.sql", Text: tc.pub}, twin.Dump{Name: "sub.sql", Text: tc.sub}, tc.subscription, tc.publications)
		if err != nil || tc.err != "" {
			if err == nil || tc.err == "" || !strings.Contains(err.Error(), tc.err) {
				t.Errorf("%s: got %v, want %q", name, err, tc.err)
			}
			continue
		}
		tc.want.Owner, tc.want.Fresh = "postgres", true
		if d := cmp.Diff([]twin.Link{tc.want}, b.Links); d != "" {
			t.Errorf("%s (-want +got):\n%s", name, d)
		}
	}
}

func TestDumpIsSifted(t *testing.T) {
	text := `CREATE ROLE app PASSWORD 'hush'; ALTER DATABASE shop SET app.key = 'hush'; SET app.key = 'hush';
		CREATE TABLE public.t (server text); CREATE PUBLICATION pub FOR ALL TABLES;
		CREATE FOREIGN TABLE public.f (server text) SERVER "far away" OPTIONS (program 'hush');
		CREATE FOREIGN DATA WRAPPER w OPTIONS (key 'hush'); CREATE USER MAPPING FOR app SERVER s OPTIONS (password 'hush');
		GRANT ALL ON FUNCTION pg_catalog.pg_read_file(text) TO app; GRANT pg_execute_server_program TO app;
		ALTER SYSTEM SET archive_command = 'hush';`
	b, err := twin.FromDumps(twin.Dump{Name: "pub.sql", Text: text}, twin.Dump{Name: "sub.sql", Text: "CREATE TABLE public.t ()"}, "", nil)
	must(t, err)
	want := []string{"CREATE TABLE public.t (server text)", "CREATE PUBLICATION pub FOR ALL TABLES", "CREATE FOREIGN TABLE public.f (server text) SERVER schemalag_nowhere"}
	if d := cmp.Diff(want, b.Publisher.Schema); d != "" {
		t.Errorf("statements (-want +got):\n%s", d)
	}
	if reason := b.Doubts[0].Reason; !strings.Contains(reason, "pub.sql:6") || !strings.Contains(reason, "ALTER SYSTEM") || strings.Contains(reason, "hush") {
		t.Errorf("the first doubt: %s", reason)
	}
}
