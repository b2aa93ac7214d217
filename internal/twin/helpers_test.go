package twin_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/twin"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pairOf(t *testing.T, pub, sub *pgtest.DB, role string) config.Pair {
	t.Helper()
	publisher, err := dsn.Parse(pub.DSN(role))
	must(t, err)
	subscriber, err := dsn.Parse(sub.DSN(role))
	must(t, err)
	return config.Pair{Name: "shop", Publisher: publisher, Subscriber: subscriber}
}

func draw(t *testing.T, link *pgtest.Link, sample int) twin.Blueprint {
	t.Helper()
	b, err := twin.Draw(t.Context(), pairOf(t, link.Pub, link.Sub, "monitor"), sample)
	must(t, err)
	return b
}

func build(t *testing.T, b twin.Blueprint, options twin.Options) *twin.Twin {
	t.Helper()
	built, err := twin.Build(t.Context(), b, options)
	must(t, err)
	t.Cleanup(func() { must(t, built.Close()) })
	return built
}

// stage has a stage's methods in the short forms that tests want.
type stage struct{ *twin.Stage }

func deal(t *testing.T, built *twin.Twin, rows twin.Rows) stage {
	t.Helper()
	s, err := built.Deal(t.Context(), rows)
	must(t, err)
	return stage{s}
}

// try runs a script up to its first failure.
func (s stage) try(t *testing.T, side diff.Side, sql string) error {
	t.Helper()
	script, err := migration.Parse("change.sql", sql, migration.Options{})
	must(t, err)
	for _, tx := range script.Transactions {
		if err := s.Run(t.Context(), side, tx); err != nil {
			return err
		}
	}
	return nil
}

func (s stage) run(t *testing.T, side diff.Side, sql string) {
	t.Helper()
	must(t, s.try(t, side, sql))
}

func (s stage) refused(t *testing.T, side diff.Side, sql string) *twin.Failure {
	t.Helper()
	err := s.try(t, side, sql)
	failure, ok := errors.AsType[*twin.Failure](err)
	if !ok {
		t.Fatalf("%s: got %v, want a failure", sql, err)
	}
	return failure
}

func (s stage) settle(t *testing.T, want string) {
	t.Helper()
	halt, err := s.Settle(t.Context())
	must(t, err)
	if !strings.Contains(halt, want) || want == "" && halt != "" {
		t.Fatalf("Settle() = %q, want %q", halt, want)
	}
}

// value returns a query's result as psql -At prints it.
func (s stage) value(t *testing.T, side diff.Side, query string) string {
	t.Helper()
	result := s.Admin(side).PgConn().ExecParams(t.Context(), query, nil, nil, nil, nil).Read()
	must(t, result.Err)
	var lines []string
	for _, row := range result.Rows {
		lines = append(lines, string(bytes.Join(row, []byte("|"))))
	}
	return strings.Join(lines, "\n")
}

func (s stage) expect(t *testing.T, side diff.Side, query, want string) {
	t.Helper()
	if got := s.value(t, side, query); got != want {
		t.Errorf("%s: %s\ngot  %q\nwant %q", side, query, got, want)
	}
}
