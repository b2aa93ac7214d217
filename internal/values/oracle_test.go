package values

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

// commonTypes are those between which no verdict on text may be Unknown.
var commonTypes = []string{
	"smallint", "int", "bigint", "oid", "numeric", "numeric(5,0)", "numeric(6,2)", "numeric(10,2)", "numeric(14,4)", "numeric(20,0)",
	"real", "float8", "money", "bool", "text", "varchar(1)", "varchar(10)", "varchar(24)", "varchar(36)", "varchar(255)", "char(1)", "char(10)", "char(36)",
	"name", `"char"`, "citext", "bytea", "uuid", "json", "jsonb", "xml",
	"date", "time", "time(0)", "timetz", "timestamp", "timestamp(0)", "timestamptz", "timestamptz(3)",
	"interval", "interval(0)", "interval year", "interval day to minute", "bit(1)", "bit(8)", "varbit", "varbit(4)",
	"inet", "cidr", "macaddr", "macaddr8", "tsvector", "point", "pg_lsn", "state", "more_states", "digit",
	"int[]", "bigint[]", "text[]", "varchar(3)[]", "numeric(6,2)[]", "state[]", "code[]", "quantity[]",
	"int4range", "int8range", "numrange", "daterange", "tsrange", "tstzrange", "int4multirange", "int8multirange",
	"geo", "swapped", "wide_geo", "geo3", "parcel", "big_parcel", "code",
}

var rareTypes = []string{
	"bpchar", "xid8", "line", "lseg", "box", "path", "polygon", "circle", "xy", "box[]", "geo[]", "textrange",
	"jsonpath", "tsquery", "tid", "int2vector", "regclass", "aclitem", "aclitem[]", "hstore", "ltree",
}

// oddTexts are values that a string can hold, and that some other type reads or nearly reads.
var oddTexts = []string{
	" 12 ", "+5", "-0", "007", "1e3", "1e", ".5", "5.", "0x10", "1_000", "1,5", "99999999999.5", "32768x", "1e-400", "nan", "-INF", "1 2",
	"TRUE", "o", "of", "(1.00)", "$1,2", "1$", "2026-02-30", "0000-00-00", "2026-01-01T10:30:00Z", "2026-01-01 24:00:00", "2026-01-01 25:00:00",
	"1999-12-31 23:59:59.5", "0044-03-15 BC", "300000-01-01", "23:59:59.999999", "10:30", "Jan 8 1999", "1/2/3", "today", "1 day", "P1D", "2 days ago",
	"{A0EEBC99-9C0B4EF8-BB6D6BB9-BD380A11}", `{"b":1e2, "aa":[1.50,"\u00e9\n"],"":null}`, `"\ud800"`, `"\ud83d\ude00"`, `"\\u0000"`, "a&b", "<a>b</a>",
	`\xABCD`, `\101`, `a\b`, "B101", "x1F", "10/8", "10.1.2.3/8", "::ffff:1.2.3.4", "1.2.3.256", "08-00-2b-01-02-03", "0800.2b01.0203",
	"{1,NULL,null}", "{ 1, 2 }", "{{1},{2}}", "{{1},2}", "[0:1]={1,2}", `{"a\"b",c d}`, "{1,}", "{1}x", "[2,1)", "[1,1)", "(1,2]", "[1,2147483647]", " EMPTY",
	"{[1,3),[2,5)}", "(1,2) ", `("1",)`, "(1,2,3,4)", "(1", "éééé", "a  ", "0/a",
}

// A pair is a sender, a receiver, and what we say of them.
type pair struct {
	from, to   string
	sent, kept Set
	verdict    Verdict
	texts      []string // the sender's witnesses
}

func (p pair) common() bool {
	return slices.Contains(commonTypes, p.from) && slices.Contains(commonTypes, p.to)
}

func (p pair) String() string { return p.from + " into " + p.to }

func TestEveryPairAgreesWithPostgreSQL(t *testing.T) {
	types := slices.Concat(commonTypes, rareTypes)
	pubDB, subDB := pgtest.Publisher(t).NewDB(t), pgtest.Subscriber(t).NewDB(t)
	if min(pubDB.Value(t, "SHOW server_version_num"), subDB.Value(t, "SHOW server_version_num")) >= "15" {
		types = append(types, "numeric(2,-3)", "numeric(2,4)")
	}
	o := oracle{newSide(t, pubDB, "UTC", types), newSide(t, subDB, "UTC", types)}
	for _, wire := range []Wire{{}, {Binary: true}} {
		t.Run(fmt.Sprintf("binary=%t", wire.Binary), func(t *testing.T) {
			counts := map[Outcome]int{}
			for _, to := range types {
				for _, p := range o.check(t, types, to, wire, Bounds{}) {
					counts[p.verdict.Outcome]++
					if p.verdict.Outcome == Unknown && !wire.Binary && p.common() {
						t.Errorf("%s is unknown", p)
					}
				}
			}
			t.Log(counts)
		})
	}
}

func TestTimeZonesAgreeWithPostgreSQL(t *testing.T) {
	types := []string{"date", "time", "timetz", "timestamp", "timestamptz", "timestamptz(0)", "tstzrange", "tsrange", "varchar(29)", "varchar(35)", "text"}
	o := oracle{newSide(t, pgtest.Publisher(t).NewDB(t), "Asia/Tokyo", types), newSide(t, pgtest.Subscriber(t).NewDB(t), "America/New_York", types)}
	for _, to := range types {
		for _, p := range slices.Concat(o.check(t, types, to, Wire{}, Bounds{}), o.check(t, types, to, Wire{Binary: true}, Bounds{})) {
			if p.from == "timestamp" && to == "timestamptz" && p.verdict.Kind != Zone {
				t.Errorf("%s: %+v", p, p.verdict)
			}
		}
	}
}

func TestNarrowedSetsAgreeWithPostgreSQL(t *testing.T) {
	numbers := []string{"smallint", "bigint", "numeric", "numeric(3,1)", "numeric(12,0)", "numeric(12,4)", "real", "float8"}
	texts := []string{"text", "varchar(3)", "char(3)", "char(5)", "bpchar", "citext", "name", "state"}
	types := slices.Concat(numbers, texts, []string{"bool", "money", "jsonb", "digit", "bit(1)"})
	o := oracle{newSide(t, pgtest.Publisher(t).NewDB(t), "UTC", types), newSide(t, pgtest.Subscriber(t).NewDB(t), "UTC", types)}
	for _, to := range types {
		for _, b := range []Bounds{
			{Min: Limit{Value: "0"}, Max: Limit{Value: "1"}}, {Min: Limit{"-1000", true}, Max: Limit{"32768", true}},
			{Min: Limit{Value: "40000"}}, {Max: Limit{Value: "99.95"}}, {Only: []string{"1", "2"}},
		} {
			o.check(t, numbers, to, Wire{}, b)
		}
		for _, b := range []Bounds{{Only: []string{"new", "paid"}}, {Only: []string{"1", "2"}}, {MinLength: 3, MaxLength: 3}, {MaxLength: 2}, {MinLength: 4}} {
			o.check(t, texts, to, Wire{}, b)
		}
	}
}

type oracle struct{ pub, sub *side }

// check plays each sender against one receiver: every witness must be a value of
// the sender, and the verdict and the reader must agree with the servers on it.
func (o oracle) check(t *testing.T, senders []string, to string, wire Wire, bounds Bounds) []pair {
	t.Helper()
	var pairs []pair
	var all []string
	var datums [][]byte
	for _, from := range senders {
		p := pair{from: from, to: to, sent: o.pub.set(from), kept: o.sub.set(to)}
		narrowed := fmt.Sprint(bounds) != fmt.Sprint(Bounds{})
		if narrowed {
			p.sent = p.sent.Narrow(bounds)
		}
		p.verdict = Carry(p.sent, p.kept, wire)
		for v := &p.verdict; v != nil && v.Example != nil; v = v.AlsoChanged {
			p.texts = append(p.texts, o.pub.text(t, v.Example))
		}
		witnesses := p.sent.witnesses(wishOf(p.sent, p.kept))
		switch {
		case wire.Binary && p.verdict.Outcome != Kept: // each is a round trip
			witnesses = witnesses[:min(len(witnesses), 2)]
		case from == "text" && !narrowed:
			witnesses = append(witnesses, oddTexts...)
		}
		if len(witnesses) == 0 && slices.Contains(bounds.Only, "1") && from != "state" {
			t.Errorf("%s: no witness within %+v", p, bounds)
		}
		p.texts = unique(append(p.texts, witnesses...))
		o.pub.load(t, from, p.texts)
		for _, text := range p.texts {
			if own := o.pub.read[typed{from, text}]; own.error != "" || own.stored != text {
				t.Errorf("%s: the witness %q is written %q (%s)", p, abridge(text), abridge(own.stored), own.error)
			} else if wire.Binary && own.sent != nil {
				datums = append(datums, own.sent)
			}
		}
		pairs, all = append(pairs, p), append(all, p.texts...)
	}
	received := map[string]answer{}
	if wire.Binary {
		for i, a := range o.sub.receive(t, to, datums) {
			received[string(datums[i])] = a
		}
	} else {
		o.sub.load(t, to, all)
	}
	for _, p := range pairs {
		reader := NewReader(p.sent, p.kept, wire)
		for _, text := range p.texts {
			own := o.pub.read[typed{p.from, text}]
			if own.error != "" || own.stored != text || wire.Binary && own.sent == nil {
				continue
			}
			got := received[string(own.sent)]
			if !wire.Binary {
				got = o.sub.input(t, to, text)
			}
			o.checkVerdict(t, p, text, got)
			o.checkResult(t, p, text, reader.Text([]byte(text)), got)
			if own.sent != nil {
				o.checkResult(t, p, text, reader.Binary(own.sent), got)
			}
		}
	}
	return pairs
}

func (o oracle) checkVerdict(t *testing.T, p pair, text string, got answer) {
	t.Helper()
	if p.verdict.Outcome == Kept {
		o.checkResult(t, p, text, Result{}, got)
	}
	if refused := got.error != ""; refused && p.verdict.Outcome == Changed && p.common() ||
		p.verdict.Always && refused != (p.verdict.Outcome == Refused) && !strings.HasSuffix(text, "infinity") {
		t.Errorf("%s is %s (always: %t), but for %q the server says %q", p, p.verdict.Outcome, p.verdict.Always, abridge(text), got.error)
	}
	for v := &p.verdict; v != nil && v.Example != nil; v = v.AlsoChanged {
		if *ExampleOf(text) != *v.Example {
			continue
		}
		o.checkResult(t, p, text, Result{Outcome: v.Outcome, Kind: v.Kind, Stored: v.Stored}, got)
		// Older versions word some messages differently, and foreign bytes can fail
		// several checks of a type whose size varies.
		foreign := v.Kind == BinaryFormat && p.kept.traits().size == 0 && p.kept.traits().class != stringClass && !alike(p.sent, p.kept)
		if v.Outcome == Refused && !foreign && o.sub.snap.Server.Major() >= 17 && got.error != "" && !sameError(v.Error, got.error) {
			t.Errorf("%s: for %q we say %q, and the server %q", p, abridge(text), v.Error, got.error)
		}
	}
}

func (o oracle) checkResult(t *testing.T, p pair, text string, r Result, got answer) {
	t.Helper()
	var fault string
	switch {
	case r.Outcome == Unknown:
	case (r.Outcome == Refused) != (got.error != ""):
		fault = "the server disagrees"
	case r.Stored != "" && r.Stored != abridge(got.stored):
		fault = "another value is stored"
	case r.Outcome == Changed && got.stored == text && !slices.Contains([]Kind{Padding, FieldOrder, Meaning, BinaryFormat}, r.Kind):
		fault = "it is stored as it was"
	case r.Outcome == Kept && !o.sameValue(t, p, text, got.stored):
		fault = "it does not come back"
	}
	if fault != "" {
		t.Errorf("%s: %q is %s (%s %q), but %s: %q %s", p, abridge(text), r.Outcome, r.Kind, r.Stored, fault, abridge(got.stored), abridge(got.error))
	}
}

// sameValue reports whether the publisher finds its value again in what was stored.
func (o oracle) sameValue(t *testing.T, p pair, text, stored string) bool {
	t.Helper()
	if len(stored) == 1 && !isASCII(stored) { // a "char" as version 14 writes it
		return text == fmt.Sprintf(`\%o`, stored[0])
	}
	if stored == text || o.pub.input(t, p.from, stored).stored == text {
		return true
	}
	if (p.sent.traits().form == textForm || p.from == `"char"`) && p.kept.traits().class != stringClass {
		return true // parsed, and a string has no other meaning to compare with
	}
	for _, common := range []string{"numeric", "numeric[]", "numrange", "jsonb", "bpchar", "macaddr8", "bool", "numeric USING money", "public.xy", "bytea"} {
		to, via, _ := strings.Cut(common, " USING ")
		if via == "" {
			via = to
		}
		var same bool
		query := fmt.Sprintf("SELECT $1::text::%[2]s::%[1]s = $2::text::%[2]s::%[1]s", to, via)
		if err := o.pub.conn.QueryRow(t.Context(), query, text, stored).Scan(&same); err == nil && same {
			return true
		}
	}
	return false
}
