package migration

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func statements(t *testing.T, sql string) []Statement {
	t.Helper()
	all, err := split(Place{"f", 1}, sql)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestNames(t *testing.T) {
	s := statements(t, `DO $x$ UPDATE S."Or""ders" /* no */ SET Ä = nextval('Seq'); EXECUTE $$drop a$$; # it's b $x$`)[0]
	want := strings.Fields(`do update s Or"ders set Ä nextval seq execute drop a it b`)
	if got := s.Names(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestParts(t *testing.T) {
	for sql, want := range map[string]string{
		"alter table if exists only -- why\n s.\"a,b\"\n add a numeric(1,2), -- and\n add b int[] default array[1,2]": `f:3 alter table if exists only s."a,b" add a numeric(1,2)|` +
			`f:4 alter table if exists only s."a,b" add b int[] default array[1,2]`,
		`ALTER TABLE U&"t" * DROP a, DROP b`: `f:1 ALTER TABLE U&"t" * DROP a|f:1 ALTER TABLE U&"t" * DROP b`,
		"ALTER TABLE t\nDROP a":              "",
		"ALTER TABLE t DROP a,":              "",
		"ALTER TABLE":                        "",
		"DROP TABLE a, b":                    "",
		"ALTER TABLE ALL IN TABLESPACE a OWNED BY b, c SET TABLESPACE d": "",
	} {
		if want == "" {
			want = "f:1 " + sql
		}
		var got []string
		for _, part := range statements(t, sql)[0].Parts() {
			got = append(got, part.String()+" "+part.SQL)
		}
		if strings.Join(got, "|") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPostgreSQLRunsThem(t *testing.T) {
	db := pgtest.Publisher(t).NewDB(t)
	conn := db.Connect(t, "postgres").PgConn()
	all := statements(t, `CREATE TABLE t (a text); CREATE TABLE p (a int) PARTITION BY LIST (a); CREATE TABLE c PARTITION OF p FOR VALUES IN (1);
COPY t FROM stdin;
it's; \\
\.
CREATE FUNCTION f() RETURNS text LANGUAGE sql BEGIN ATOMIC SELECT 1; SELECT CASE WHEN true THEN a END FROM t; END;
CREATE INDEX CONCURRENTLY i ON t (a); CREATE INDEX j ON t (a); REINDEX (CONCURRENTLY) INDEX i; REINDEX TABLE t; DROP INDEX CONCURRENTLY i;
ALTER TABLE public.p DETACH PARTITION public.c CONCURRENTLY; VACUUM t; ANALYZE t;
SELECT 'ääääää',
  b FROM t`)
	refusal := func(err error) *pgconn.PgError {
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
			return refusal
		}
		return new(pgconn.PgError)
	}
	for _, s := range all[:len(all)-1] {
		err := errors.Join(conn.Exec(t.Context(), "BEGIN").Close(), s.Exec(t.Context(), conn), conn.Exec(t.Context(), "ROLLBACK").Close())
		if s.Alone() != (refusal(err).Code == "25001") {
			t.Errorf("%s: Alone is %v, and a block gave %v", s.SQL, s.Alone(), err)
		}
		if err := s.Exec(t.Context(), conn); err != nil {
			t.Fatalf("%s: %v", s.SQL, err)
		}
	}
	if got := db.Value(t, "SELECT f()"); got != `it's; \` {
		t.Errorf("got %q", got)
	}
	last := all[len(all)-1]
	if err := last.Exec(t.Context(), conn); last.LineOf(refusal(err).Position) != 9 || last.LineOf(0) != 8 {
		t.Errorf("%v is at line %d", err, last.LineOf(refusal(err).Position))
	}
}
