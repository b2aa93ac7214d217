package audit

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestRecent(t *testing.T) {
	db := pgtest.Publisher(t).NewDB(t)
	db.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, "At" int, other int); CREATE INDEX ON t ("At"); CREATE INDEX ON t (other) WHERE id > 0;
		INSERT INTO t VALUES (1, 9, 1), (2, 8, 3), (3, NULL, 2)`)
	table := snapshot(t, db).Table(catalog.Name{Schema: "public", Name: "t"})
	for by, want := range map[string]string{"": "{3,2} false", "At": "{1,2} false", "other": "{2,3} true"} {
		s := Recent(table, by, 2, "id")
		if got := fmt.Sprint(db.Value(t, "SELECT array_agg(id) FROM ("+s.SQL+") AS recent"), " ", s.Sorts); got != want {
			t.Errorf("%s: got %s, want %s", s, got, want)
		}
	}
}

func TestWhatAPartProves(t *testing.T) {
	for _, c := range []struct {
		operator contract.Operator
		low, n   int64
		percent  bool
		want     verdict
	}{
		{contract.MustBe, 0, 0, false, undecided}, {contract.MustBe, 0, 1, false, breached}, {contract.MustBe, 5, 1, false, undecided},
		{contract.MustNotBe, 5, 5, false, undecided}, {contract.MustNotBe, 5, 6, false, kept},
		{contract.MustBeGreaterThan, 5, 5, false, undecided}, {contract.MustBeGreaterOrEqualTo, 5, 5, false, kept},
		{contract.MustBeLessThan, 5, 5, false, breached}, {contract.MustBeLessOrEqualTo, 5, 5, false, undecided},
		{contract.MustBeBetween, 5, 1, false, undecided}, {contract.MustBeBetween, 5, 11, false, breached}, {contract.MustNotBeBetween, 5, 11, false, kept},
		{contract.MustBe, 0, 1, true, breached}, {contract.MustBeLessThan, 5, 100, true, undecided},
	} {
		rule := contract.Rule{Percent: c.percent, Bounds: []contract.Bound{{Operator: c.operator, Low: big.NewRat(c.low, 1), High: big.NewRat(10, 1)}}}
		if got := decide(rule, c.n, 100, false); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
