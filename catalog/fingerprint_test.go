package catalog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

// Every expression here means something else than every other.
var distinctChecks = []string{
	"a > 0", "a >= 0", "a > 1", "b > 0", "a > b", "b > a", "a > 20000", "a > 20001", "a IS NULL", "a IS NOT NULL",
	"a > 0 AND b > 0", "a > 0 OR b > 0", "(a > 0 AND b > 0) OR a = 9", "a > 0 AND (b > 0 OR a = 9)",
	"s = 'x'", "s = 'y'", "s = 'x ] }'", "s IN ('x', 'y')", "s NOT IN ('x', 'y')", "lower(s) = 'x'", "upper(s) = 'x'",
	"e = 'one'", "e = 'two'", "e IN ('one', 'two')", "f(a)", "g(a)", "s::varchar(3) = 'x'", "s::varchar(4) = 'x'",
}

// Two servers number their columns, types, labels and functions differently.
func TestFingerprintsFollowMeaning(t *testing.T) {
	t.Parallel()
	var checks strings.Builder
	for i, check := range distinctChecks {
		fmt.Fprintf(&checks, ", CONSTRAINT c%02d CHECK (%s)", i, check)
	}
	const functions = `CREATE FUNCTION %s(int) RETURNS bool LANGUAGE sql AS 'SELECT true'; CREATE FUNCTION %s(int) RETURNS bool LANGUAGE sql AS 'SELECT true';`
	one := newDB(t, "CREATE TYPE e AS ENUM ('one', 'two');"+fmt.Sprintf(functions, "f", "g")+"CREATE TABLE t (a int, b int, s text, e e"+checks.String()+")")
	other := pgtest.Subscriber(t).NewDB(t)
	other.Exec(t, fmt.Sprintf(functions, "g", "f")+"CREATE TYPE e AS ENUM ('two'); ALTER TYPE e ADD VALUE 'one' BEFORE 'two';"+
		"CREATE TABLE t (e e, b int,   s text, a int"+checks.String()+")")
	left, right := read(t, one).Table(public("t")).Checks, read(t, other).Table(public("t")).Checks
	for i := range distinctChecks {
		for j := range distinctChecks {
			if same := left[i].Expr.Same(right[j].Expr); same != (i == j) {
				t.Errorf("Same(%s, %s) = %t", distinctChecks[i], distinctChecks[j], same)
			}
		}
	}
}

// Equal trees that hold a database's own numbers may differ in meaning.
func TestFingerprintsOfPositionsStayLocal(t *testing.T) {
	t.Parallel()
	one := newDB(t, "CREATE TYPE geo AS (lat int, lon int); CREATE TABLE t (g geo CHECK ((g).lat > 0))")
	other := newDB(t, "CREATE TYPE geo AS (lon int, lat int); CREATE TABLE t (g geo CHECK ((g).lon > 0))")
	first, second := readWhole(t, one), read(t, other)
	if second.Recall(first); second.Table(public("t")).Checks[0].Expr.SQL != "" {
		t.Error("the text of another database's expression was recalled")
	}
	again := read(t, one)
	again.Recall(first)
	want(t, "recalled text", again.Table(public("t")).Checks[0].Expr.SQL, "((g).lat > 0)")
}
