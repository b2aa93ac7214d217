package pattern_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/pattern"
)

func filter(t testing.TB, include, exclude []string) pattern.Filter {
	t.Helper()
	f, err := pattern.NewFilter(include, exclude)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		text, schema, table string
		want                bool
	}{
		{"public.orders", "public", "orders", true},
		{"public.orders", "audit", "orders", false},
		{"orders", "audit", "orders", true},
		{"orders", "public", "orders2", false},
		{"Public.ORDERS", "public", "orders", true},
		{"Orders", "public", "Orders", false},
		{`"Orders"`, "public", "Orders", true},
		{"Été", "public", "Été", true},
		{"audit.*", "audit", "a.b", true},
		{"*_tmp", "x", "orders_tmp", true},
		{"*_tmp", "x_tmp", "orders", false},
		{"t?", "x", "té", true},
		{`"a*"`, "x", "ab", false},
		{`"a.b"."Say ""hi"""*`, "a.b", `Say "hi" twice`, true},
		{"pay$2024-01", "x", "pay$2024-01", true},
	} {
		if got := filter(t, []string{c.text}, nil).Admits(c.schema, c.table); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(letters ...string) (w string) {
		for range 1 + random.IntN(6) {
			w += letters[random.IntN(len(letters))]
		}
		return w
	}
	for range 5000 {
		text, table := word("a", "é", "è", "*", "?"), word("a", "é", "è")
		want := regexp.MustCompile("^" + strings.NewReplacer("*", ".*", "?", ".").Replace(text) + "$").MatchString(table)
		if got := filter(t, []string{text}, nil).Admits("s", table); got != want {
			t.Fatalf("%s on %s: got %t", text, table, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"": "empty", "a.": "empty", `""`: "empty", "a.b.c": "too many dots", `"a`: "not closed",
		"a,b": "separately", "a b": "separately", "t[0-9]": "wildcards", "tmp%": "wildcards", "\xff": "UTF-8",
	} {
		if _, err := pattern.NewFilter(nil, []string{text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestFilter(t *testing.T) {
	var zero pattern.Filter
	if !zero.Admits("a", "b") || !zero.IsZero() || !zero.Equal(filter(t, nil, nil)) {
		t.Error("the zero filter is not the one that admits everything")
	}
	f := filter(t, []string{"public.*", "log", "audit.gone", "old_*"}, []string{"*_tmp"})
	if !f.Admits("public", "a") || f.Admits("public", "a_tmp") || f.Admits("other", "a") || f.Equal(zero) {
		t.Error("exclude does not win over include")
	}
	got := f.Unmatched(maps.All(map[string]string{"public": "gone", "audit": "log"}))
	if want := []string{"audit.gone", "old_*"}; !slices.Equal(got, want) {
		t.Errorf("unmatched: got %q, want %q", got, want)
	}
}

// BenchmarkAdmits filters 10,000 tables with a short and a long list of names.
func BenchmarkAdmits(b *testing.B) {
	tables := make([]string, 10_000)
	for i := range tables {
		tables[i] = fmt.Sprint("orders_", i)
	}
	for _, n := range []int{10, 10_000} {
		f := filter(b, append(slices.Clone(tables[:n]), "public.*"), []string{"audit.*", "*_tmp"})
		b.Run(fmt.Sprint(n, " names"), func(b *testing.B) {
			for b.Loop() {
				for _, table := range tables {
					f.Admits("public", table)
				}
			}
		})
	}
}
