package values

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgtest"
)

// sets returns a function that gives the set of any of the listed types.
func sets(t *testing.T, types ...string) func(string) Set {
	t.Helper()
	return newSide(t, pgtest.Publisher(t).NewDB(t), "UTC", unique(types)).set
}

// on returns the set as a server with other settings would have it.
func on(s *side, typ string, change func(*catalog.Server)) Set {
	snap := *s.snap
	change(&snap.Server)
	return Of(&snap, s.wrapper(typ).Fields[0].Type)
}

func summary(v Verdict) string {
	text := strings.TrimSpace(fmt.Sprint(v.Outcome, " ", v.Kind))
	if v.Always {
		text += " always"
	}
	if v.Example != nil {
		text += " " + v.Example.SQL()
	}
	if v.Stored != "" {
		text += " as " + v.Stored
	}
	if v.AlsoChanged != nil {
		text += ", also " + string(v.AlsoChanged.Kind)
	}
	return text
}

func between(lo, hi string) Bounds { return Bounds{Min: Limit{Value: lo}, Max: Limit{Value: hi}} }

func TestVerdicts(t *testing.T) {
	cases := []struct {
		from, to string
		bounds   Bounds
		binary   bool
		want     string
	}{
		{from: "int", to: "bigint", want: "kept"},
		{from: "bigint", to: "int", want: "refused range '2147483648'"},
		{from: "bigint", to: "smallint", bounds: between("1", "9"), want: "kept"},
		{from: "bigint", to: "int", bounds: Bounds{Min: Limit{Value: "3000000000"}}, want: "refused range always '3000000000'"},
		{from: "int", to: "bool", bounds: between("0", "1"), want: "kept"},
		{from: "int", to: "real", want: "changed rounding '16777217' as 1.6777216e+07"},
		{from: "int", to: "numeric(10,0)", want: "kept"},
		{from: "int", to: "varchar(11)", want: "kept"},
		{from: "int", to: "varchar(10)", want: "refused length '-2147483648'"},
		{from: "bool", to: "int", want: "refused syntax always 't'"},
		{from: "numeric(5,0)", to: "int", want: "refused syntax 'NaN'"},
		{from: "numeric(5,0)", to: "int", bounds: Bounds{Min: Limit{Value: "0"}}, want: "refused syntax 'NaN'"},
		{from: "numeric(5,0)", to: "int", bounds: Bounds{Max: Limit{Value: "9"}}, want: "kept"},
		{from: "numeric(5,0)", to: "int", bounds: Bounds{Except: []string{"NaN"}}, want: "kept"},
		{from: "numeric", to: "int", bounds: Bounds{Only: []string{"1"}}, want: "refused syntax '1.0'"},
		{from: "numeric(10,2)", to: "numeric(14,4)", want: "kept"},
		{from: "numeric(10,4)", to: "numeric(10,2)", want: "changed rounding '1.2345' as 1.23"},
		{from: "numeric(14,4)", to: "numeric(10,2)", want: "refused range '100000000.0000', also rounding"},
		{from: "numeric(10,2)", to: "float8", want: "kept"},
		{from: "real", to: "float8", want: "kept"},
		{from: "text", to: "varchar(255)", want: "refused length repeat('x', 256), also overhang"},
		{from: "text", to: "varchar(1)", bounds: Bounds{Only: []string{"a", "b"}}, want: "kept"},
		{from: "text", to: "varchar(10)", bounds: Bounds{MaxLength: 10}, want: "kept"},
		{from: "text", to: "state", bounds: Bounds{Only: []string{"new", "paid"}}, want: "kept"},
		{from: "citext", to: "state", bounds: Bounds{Only: []string{"new"}}, want: "refused missing-label 'NEW'"},
		{from: "char(3)", to: "text", want: "changed padding 'a  ' as a  "},
		{from: "char(3)", to: "text", bounds: Bounds{MinLength: 3}, want: "kept"},
		{from: "char(5)", to: "state", bounds: Bounds{Only: []string{"new"}}, want: "refused missing-label always 'new  '"},
		{from: "char(3)", to: "state", bounds: Bounds{Only: []string{"new", "too long"}}, want: "kept"},
		{from: "char(3)", to: "char(5)", want: "kept"},
		{from: "varchar(1)", to: "char(3)", want: "changed padding 'a' as a  "},
		{from: "citext", to: "text", want: "kept"},
		{from: "uuid", to: "char(36)", want: "kept"},
		{from: "json", to: "jsonb", want: `refused syntax E'{"a": "\\u0000"}', also truncation`},
		{from: "jsonb", to: "json", want: "kept"},
		{from: "date", to: "timestamp", want: "kept"},
		{from: "timestamp", to: "timestamptz", want: "kept"},
		{from: "timestamp", to: "date", want: "changed truncation '2026-01-01 10:30:00' as 2026-01-01"},
		{from: "timestamptz", to: "timestamp", want: "changed zone always '2026-01-01 10:30:00+00' as 2026-01-01 10:30:00"},
		{from: "more_states", to: "state", want: "refused missing-label 'on hold'"},
		{from: "state", to: "varchar(4)", want: "kept"},
		{from: "bigint[]", to: "int[]", want: "refused range '{2147483648}'"},
		{from: "geo", to: "swapped", want: "changed field-order '(1,)' as (1,)"},
		{from: "geo3", to: "geo", want: "refused field-count always '(1,1,1)'"},
		{from: "parcel", to: "big_parcel", want: "kept"},
		{from: "int4multirange", to: "int8multirange", want: "kept"},
		{from: "hstore", to: "text", want: "kept"},
		{from: "regclass", to: "regclass", want: "unknown object-name"},
		{from: "int", to: "bigint", binary: true, want: "refused binary-format always '1'"},
		{from: "int", to: "real", binary: true, want: "changed binary-format '1' as 1e-45"},
		{from: "varchar(10)", to: "text", binary: true, want: "kept"},
		{from: "code[]", to: "text[]", binary: true, want: "kept"},
		{from: "varchar(3)[]", to: "text[]", binary: true, want: "refused binary-format always '{a}'"},
		{from: "jsonb", to: "json", binary: true, want: `refused binary-format '{"a": 1}'`},
	}
	var types []string
	for _, c := range cases {
		types = append(types, c.from, c.to)
	}
	set := sets(t, types...)
	for _, c := range cases {
		v := Carry(set(c.from).Narrow(c.bounds), set(c.to), Wire{c.binary})
		if got := summary(v); got != c.want || v.Reason == "" || strings.Contains(v.Reason, "%!") {
			t.Errorf("%s %+v into %s:\n got %s (%s)\nwant %s", c.from, c.bounds, c.to, got, v.Reason, c.want)
		}
	}
}

func TestTheSameTypeIsKept(t *testing.T) {
	types := slices.Concat(commonTypes, rareTypes)
	set := sets(t, types...)
	for _, typ := range types {
		if strings.HasPrefix(typ, "aclitem") || typ == "regclass" {
			continue
		}
		for _, wire := range []Wire{{}, {Binary: true}} {
			if v := Carry(set(typ), set(typ), wire); v.Outcome != Kept {
				t.Errorf("%s, %+v: %s", typ, wire, summary(v))
			}
		}
		if c := Collide(set(typ), set(typ)); c.Outcome != Kept {
			t.Errorf("%s collides with itself: %+v", typ, c)
		}
	}
}

func TestServersThatDiffer(t *testing.T) {
	s := newSide(t, pgtest.Publisher(t).NewDB(t), "UTC", []string{"interval", "interval[]", "money", "ltree", "jsonpath", `"char"`})
	version := func(major int) func(*catalog.Server) { return func(s *catalog.Server) { s.Version = major * 10000 } }
	for typ, want := range map[string]string{
		"interval": "refused version 'infinity'", "interval[]": "refused version '{infinity}'", "money": "kept",
		"ltree": "refused version 'a-b'", "jsonpath": "refused version '$.bigint()'", `"char"`: `changed version E'\\200' as \`,
	} {
		if got := summary(Carry(on(s, typ, version(18)), on(s, typ, version(14)), Wire{})); got != want {
			t.Errorf("%s from 18 to 14: got %s, want %s", typ, got, want)
		}
		if v := Carry(on(s, typ, version(14)), on(s, typ, version(18)), Wire{}); v.Outcome != Kept {
			t.Errorf("%s from 14 to 18: %s", typ, summary(v))
		}
	}
	german := on(s, "money", func(s *catalog.Server) { s.Monetary = "de_DE.UTF-8" })
	for _, v := range []Verdict{Carry(s.set("money"), german, Wire{}), Carry(german, s.set("money"), Wire{})} {
		if got := summary(v); got != "unknown monetary" {
			t.Errorf("money between locales: %s", got)
		}
	}
}

func TestGapsNameWhatIsMissing(t *testing.T) {
	set := sets(t, "big_parcel", "parcel", "geo3", "geo")
	public := func(name string) catalog.Name { return catalog.Name{Schema: "public", Name: name} }
	want := []Gap{{Sent: public("more_states"), Kept: public("state"), Labels: []string{"on hold"}}}
	if diff := cmp.Diff(want, Carry(set("big_parcel"), set("parcel"), Wire{}).Gaps); diff != "" {
		t.Error(diff)
	}
	gaps := Carry(set("geo3"), set("geo"), Wire{}).Gaps
	if len(gaps) != 1 || len(gaps[0].Fields) != 1 || gaps[0].Fields[0].Name != "height" || gaps[0].Extra != nil {
		t.Errorf("got %+v, want the field height", gaps)
	}
}

func TestNestedDomains(t *testing.T) {
	set := sets(t, "bigint[]", "quantity[]", "smallint[]", "quantity")
	places := NestedDomains(set("bigint[]"), set("quantity[]"))
	if len(places) != 1 || NestedDomains(set("quantity"), set("quantity")) != nil {
		t.Fatalf("got %+v, want the elements only", places)
	}
	p := places[0]
	got := fmt.Sprint(p.Path, "|", p.Sent.Base().SQL, "|", p.Kept.Domains()[0].Name, "|", p.Wrap(new("0")), p.Wrap(nil))
	if want := "each element|bigint|public.quantity|{0}{NULL}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	narrowed := set("quantity[]").NarrowNested(func(Set) Bounds { return between("0", "1000") })
	if v := Carry(narrowed, set("smallint[]"), Wire{}); v.Outcome != Kept {
		t.Errorf("narrowed elements: %s", summary(v))
	}
	if r := NewReader(narrowed, set("smallint[]"), Wire{}).Text([]byte("{40000}")); r.Outcome != Refused {
		t.Errorf("a row older than the constraint: %+v", r)
	}
}

// The extensions are not among PostgreSQL's own, so their types are written out here.
func TestExtensionModifiers(t *testing.T) {
	set := func(extension, name string, mod int32, modifier string) Set {
		typ := &catalog.Type{Name: catalog.Name{Schema: "public", Name: name}, Kind: catalog.BaseType, Extension: extension, Size: -1}
		return Of(&catalog.Snapshot{Types: []*catalog.Type{typ}}, &catalog.TypeRef{Name: typ.Name, Mod: mod, SQL: "public." + name + modifier})
	}
	vector := func(n int32) Set { return set("vector", "vector", n, "") }
	geometry := func(modifier string) Set { return set("postgis", "geometry", 0, modifier) }
	for _, c := range []struct {
		sent, kept Set
		want       string
	}{
		{vector(3), vector(3), "kept"},
		{vector(3), vector(-1), "kept"},
		{vector(3), vector(4), "refused modifier always '[1,1,1]'"},
		{vector(-1), vector(1), "refused modifier '[1,1]'"},
		{vector(-1), vector(3), "refused modifier '[1]'"},
		{geometry("(Point,4326)"), geometry("(Geometry,4326)"), "kept"},
		{geometry("(Point,4326)"), geometry("(Point,3857)"), "refused modifier 'SRID=4326;Point EMPTY'"},
		{geometry("(PointZ,4326)"), geometry("(Point,4326)"), "refused modifier 'SRID=4326;Point Z EMPTY'"},
		{geometry(""), geometry("(Polygon,4326)"), "refused modifier 'SRID=4326;Point EMPTY'"},
		{set("a", "thing", -1, ""), set("a", "thing", -1, ""), "kept"},
		{set("a", "thing", -1, ""), set("b", "thing", -1, ""), "unknown unmodelled"},
		{set("a", "thing", 1, "(1)"), set("a", "thing", 2, "(2)"), "unknown unmodelled"},
	} {
		if got := summary(Carry(c.sent, c.kept, Wire{})); got != c.want {
			t.Errorf("%s into %s: got %s, want %s", c.sent.ref.SQL, c.kept.ref.SQL, got, c.want)
		}
	}
}

func TestTypesBeyondTheLimitsAreUnknown(t *testing.T) {
	name := catalog.Name{Schema: "public", Name: "endless"}
	ref := &catalog.TypeRef{Name: name, Mod: -1, SQL: name.String()}
	fields := []catalog.Field{{Name: "a", Type: ref}, {Name: "b", Type: ref}, {Name: "c", Type: ref}}
	for _, snap := range []*catalog.Snapshot{{}, {Types: []*catalog.Type{{Name: name, Kind: catalog.CompositeType, Fields: fields}}}} {
		if v := Carry(Of(snap, ref), Of(snap, ref), Wire{}); v.Outcome != Unknown {
			t.Errorf("got %s", summary(v))
		}
	}
}
