package values

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestFactsAgreeWithPostgreSQL(t *testing.T) {
	types := slices.Concat(commonTypes, rareTypes, []string{"json[]"})
	s := newSide(t, pgtest.Publisher(t).NewDB(t), "UTC", types)
	for _, typ := range types {
		set := s.set(typ)
		sample, ok := set.Sample()
		if a := s.input(t, typ, sample); !ok || a.error != "" {
			t.Errorf("%s: the sample %q: %s", typ, sample, a.error)
		}
		// An array compares its elements by their type's default operator class.
		_, err := s.conn.Exec(t.Context(), fmt.Sprintf("SELECT ARRAY[v] = ARRAY[v] FROM (SELECT $1::text::%s AS v) t", set.declared.SQL), sample)
		if set.HasEquality() != (err == nil) {
			t.Errorf("%s: HasEquality is %t, and the server says %v", typ, set.HasEquality(), err)
		}
		if bound, ok := set.MaxBytes(); ok {
			var largest int
			query := fmt.Sprintf("SELECT max(pg_column_size(v::%s)) FROM unnest($1::text[]) v", set.declared.SQL)
			witnesses := append(set.Witnesses(), set.witnesses(wish{lengths: []int{300}, letters: []string{"😀"}})...)
			if err := s.conn.QueryRow(t.Context(), query, witnesses).Scan(&largest); err != nil || largest > bound {
				t.Errorf("%s: MaxBytes is %d, but a value takes %d (%v)", typ, bound, largest, err)
			}
		}
	}
	if _, ok := s.set("text").MaxBytes(); ok {
		t.Error("text has a bound")
	}
	if lo, hi, ok := s.set("int").IntegerRange(); !ok || lo != math.MinInt32 || hi != math.MaxInt32 {
		t.Errorf("int ranges from %d to %d", lo, hi)
	}
}

func TestCollisionsAgreeWithPostgreSQL(t *testing.T) {
	types := []string{
		"int", "bigint", "numeric", "numeric(10,4)", "numeric(10,2)", "real", "text", "varchar(10)", "char(10)", "citext", "uuid",
		"json", "jsonb", "timestamp", "timestamp(0)", "date", "interval", "state", "text[]", "citext[]",
	}
	s := newSide(t, pgtest.Publisher(t).NewDB(t), "UTC", types)
	if _, err := s.conn.Exec(t.Context(), "SET search_path = public"); err != nil {
		t.Fatal(err)
	}
	equal := func(typ, a, b string) (same bool) {
		query := fmt.Sprintf("SELECT $1::text::%[1]s = $2::text::%[1]s", typ)
		if typ == "json" {
			return a == b
		}
		if err := s.conn.QueryRow(t.Context(), query, a, b).Scan(&same); err != nil {
			t.Errorf("%q = %q as %s: %v", a, b, typ, err)
		}
		return same
	}
	for _, from := range types {
		for _, to := range types {
			if c := Collide(s.set(from), s.set(to)); c.Outcome == Changed && (equal(from, c.A, c.B) || !equal(to, c.A, c.B)) {
				t.Errorf("%s into %s: %q and %q do not collide", from, to, c.A, c.B)
			}
		}
	}
	for pair, want := range map[[2]string]Outcome{
		{"text", "citext"}: Changed, {"text[]", "citext[]"}: Changed, {"json", "jsonb"}: Changed, {"text", "uuid"}: Changed,
		{"numeric(10,4)", "numeric(10,2)"}: Changed, {"timestamp", "timestamp(0)"}: Changed, {"timestamp", "date"}: Changed,
		{"int", "real"}: Changed, {"varchar(10)", "char(10)"}: Changed,
		{"citext", "text"}: Kept, {"bigint", "int"}: Kept, {"uuid", "citext"}: Kept, {"varchar(10)", "text"}: Kept,
		{"state", "citext"}: Kept, {"text", "state"}: Kept, {"date", "timestamp"}: Kept, {"int", "numeric"}: Kept,
	} {
		if c := Collide(s.set(pair[0]), s.set(pair[1])); c.Outcome != want {
			t.Errorf("%v: got %+v, want %s", pair, c, want)
		}
	}
}
