package values

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestKeptValuesCostNoAllocation(t *testing.T) {
	cases := [][3]string{
		{"bigint", "int", "-12345"}, {"text", "varchar(5)", "héllo"}, {"more_states", "state", "paid"}, {"text", "state", "new"},
		{"numeric", "numeric(10,2)", "12.50"}, {"text", "uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}, {"int", "bigint", "1"},
	}
	var types []string
	for _, c := range cases {
		types = append(types, c[0], c[1])
	}
	set := sets(t, types...)
	for _, c := range cases {
		reader, value := NewReader(set(c[0]), set(c[1]), Wire{}), []byte(c[2])
		var r Result
		if n := testing.AllocsPerRun(20, func() { r = reader.Text(value) }); n != 0 || r.Outcome != Kept {
			t.Errorf("%v is %s, with %v allocations", c, r.Outcome, n)
		}
	}
}

func TestResultsHideTheValueAndOutliveIt(t *testing.T) {
	set := sets(t, "text", "int", "name", "date", "timestamp")
	value := []byte("secret")
	r := NewReader(set("text"), set("int"), Wire{}).Text(value)
	clear(value)
	want := Result{Outcome: Refused, Kind: Syntax, Error: `invalid input syntax for type integer: "secret"`, Redacted: `invalid input syntax for type integer: "…"`}
	if r != want {
		t.Errorf("got %+v", r)
	}
	value = []byte(strings.Repeat("x", 70))
	r = NewReader(set("text"), set("name"), Wire{}).Text(value)
	clear(value)
	if r.Outcome != Changed || r.Stored != strings.Repeat("x", 63) {
		t.Errorf("got %+v", r)
	}
	if r := NewReader(set("date"), set("timestamp"), Wire{}).Text([]byte("300000-01-01")); r.Outcome != Refused {
		t.Errorf("a date beyond timestamp's range: %+v", r)
	}
}

// mutate changes, adds or drops a few bytes.
func mutate(random *rand.Rand, value []byte, alphabet string) []byte {
	value = slices.Clone(value)
	for range 1 + random.IntN(2) {
		at := random.IntN(len(value) + 1)
		end := min(at+random.IntN(2), len(value))
		if random.IntN(3) == 0 {
			value = slices.Delete(value, at, end)
		} else {
			value = slices.Replace(value, at, end, alphabet[random.IntN(len(alphabet))])
		}
	}
	return value
}

func TestReaderAgreesOnNearMisses(t *testing.T) {
	types := slices.Concat(commonTypes, rareTypes)
	s := newSide(t, pgtest.Subscriber(t).NewDB(t), "UTC", types)
	o := oracle{s, s}
	random := rand.New(rand.NewPCG(1, 2))
	for _, to := range types {
		p := pair{from: "text", to: to, sent: s.set("text"), kept: s.set(to)}
		seeds := slices.DeleteFunc(p.kept.Witnesses(), func(text string) bool { return !isASCII(text) })
		for i := range 400 {
			seed := seeds[random.IntN(len(seeds))]
			if odd := oddTexts[random.IntN(len(oddTexts))]; i%4 == 0 && isASCII(odd) {
				seed = odd
			}
			p.texts = append(p.texts, string(mutate(random, []byte(seed), `0019aex -+.,:/"\(){}[]$`)))
		}
		s.load(t, to, p.texts)
		s.load(t, "text", p.texts)
		reader := NewReader(p.sent, p.kept, Wire{})
		for _, text := range p.texts {
			o.checkResult(t, p, text, reader.Text([]byte(text)), s.input(t, to, text))
		}
	}
}

func TestDamagedValuesAreNeverFatal(t *testing.T) {
	types := slices.Concat(commonTypes, rareTypes)
	s := newSide(t, pgtest.Publisher(t).NewDB(t), "UTC", types)
	random := rand.New(rand.NewPCG(3, 4))
	for _, from := range types {
		witnesses := s.set(from).Witnesses()
		s.load(t, from, witnesses)
		for _, to := range types {
			reader := NewReader(s.set(from), s.set(to), Wire{Binary: random.IntN(2) == 0})
			for range 4 {
				text := witnesses[random.IntN(len(witnesses))]
				damaged := mutate(random, s.input(t, from, text).sent, "\x00\x01\x7f\xff")
				for _, r := range []Result{reader.Binary(damaged), reader.Text(mutate(random, []byte(text), "\x00\xff\"\\{(,=")), reader.Text(nil)} {
					if (r.Outcome == Refused) != (r.Redacted != "") {
						t.Errorf("%s into %s: %+v", from, to, r)
					}
				}
			}
		}
	}
}
