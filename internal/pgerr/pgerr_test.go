package pgerr

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestValuesStayPrivate(t *testing.T) {
	conn := pgtest.Subscriber(t).NewDB(t).Connect(t, "postgres")
	shown := func(text string) bool {
		return strings.Contains(text, "secret") || strings.Contains(text, "4242") || strings.Contains(text, "0xe2")
	}
	for sql, logged := range map[string]bool{
		`SELECT 'a "secret"'::int`: true, "SELECT '4242424242'::int": true, "SELECT 'secret'::int[]": true, "SELECT '4242-42-42'::date": true,
		"SELECT '4242e400'::float8": true, "CREATE TYPE e AS ENUM (); SELECT 'secret'::e": true,
		"SELECT convert_from('\\xe24242', 'UTF8')": false, "SELECT make_date(4242, 42, 42)": false, "SELECT percentile_cont(4242) WITHIN GROUP (ORDER BY 1)": false,
		"DO $$ BEGIN RAISE data_exception USING message = 'secret'; END $$": false,
		"DO $$ BEGIN RAISE 'secret'; END $$":                                false, "CREATE TABLE t AS VALUES ('secret'), ('secret'); CREATE UNIQUE INDEX ON t (column1)": false,
	} {
		err := conn.PgConn().Exec(t.Context(), sql).Close()
		if shown(Explain(err, false)) || !shown(Explain(err, true)) {
			t.Errorf("%s: %s, or with values %s", sql, Explain(err, false), Explain(err, true))
		}
		if pgErr, _ := errors.AsType[*pgconn.PgError](err); logged && shown(Logged(pgErr.Message, false)) {
			t.Errorf("%s: %s", sql, Logged(pgErr.Message, false))
		}
	}
	const names = `null value in column "memo" of relation "notes" violates not-null constraint`
	if got := Logged(names, false); got != names {
		t.Errorf("names were hidden: %s", got)
	}
}

func TestWithoutValues(t *testing.T) {
	for message, want := range map[string]string{
		`value "7" is out of range for type int2`:       "value … is out of range for type int2",
		`value "cut at a line's end`:                    "value …",
		"value too long for type character varying(10)": "value too long for type character varying(10)",
		"timestamp(7) is not in (-1,5.5) or [3]":        "timestamp(7) is not in (…) or […]",
		"ungültige Eingabesyntax für Typ integer: »x«":  "ungültige Eingabesyntax für Typ integer: …",
	} {
		if got := WithoutValues(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
