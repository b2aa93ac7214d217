package logic_test

import (
	"flag"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/logic"
)

var (
	seed  = flag.Uint64("seed", 1, "seed of the drawn CHECKs")
	pairs = flag.Int("pairs", 300, "number of pairs of CHECKs to draw")
)

// family is a group of types that take the same conditions. In a template, @ is
// a column, # a constant, ? a comparison and $ a small number.
type family struct {
	types, constants, values, templates []string
}

func list(text string) []string { return strings.Split(text, ";") }

var (
	shared = list("@ ? #;@ ? #;@ ? @;@ IN (#, #);@ NOT IN (#, #);@ BETWEEN # AND #;@ IS NULL;@ IS NOT NULL;@ IN (#, NULL);" +
		"@ IS DISTINCT FROM #;@ IS NOT DISTINCT FROM @;coalesce(@, #) ? #;coalesce(@, @) ? @;num_nonnulls(@, @) ? 1;" +
		"nullif(@, #) IS NULL;greatest(@, @) ? #;least(@, #) ? @;CASE @ WHEN # THEN @ ELSE # END ? #")
	families = []family{{
		list("int2;int4;int8;numeric;numeric(6,0)"), list("0;1;-1;2;5;10;32767"),
		list("0;1;-1;2;3;4;5;6;9;10;11;-5;32767;-32768;2147483647;-2147483648;NaN"),
		list("@ + @ ? #;@ - @ ? #;@ * @ ? #;@ / @ ? #;@ % 2 ? $;@ % 4 = $;@ % @ = 0;abs(@) ? #;-@ ? #;@ + $ ? @;@ - $ ? @;@ * -2 ? #;" +
			"@ / 2 ? #;length(@::text) ? $;@::int2 ? #;sign(@) ? $"),
	}, {
		list("numeric;numeric(4,2);numeric(5,1);float8;float4"), list("0;1;-1;0.1;0.5;2.25;10;99.99"),
		list("0;1;-1;0.01;0.001;0.1;0.05;0.5;-0.5;0.99;2.25;2.5;10;99.99;1e30;-1e30;NaN;Infinity;-Infinity"),
		list("@ + @ ? #;@ - @ ? 0;@ * @ ? #;@ / @ ? #;@ / 4 ? #;abs(@) ? #;round(@) ? #;floor(@) ? @;ceil(@) ? #;@ + 1 ? @;" +
			"round(@::numeric, 1) ? #;@::int ? #;@ * 2 ? #;@ <> 'NaN'"),
	}, {
		list(`text;varchar(3);char(3);text COLLATE "C";text COLLATE "en-x-icu";code`), list("'';'a';'b';'ab';'A';'a ';'12';'é'"),
		list("; ;a;b;ab;abc;abcd;A;Ab;a ; a;a b;12;1;é;É;٣;a\n;a@b;%"),
		list(`length(@) ? $;octet_length(@) ? $;lower(@) ? #;@ = upper(@);@ = lower(@);btrim(@) ? #;@ = trim(@);length(rtrim(@)) ? $;` +
			`@ LIKE 'a%';@ LIKE '_';@ NOT LIKE '%b';@ ILIKE 'A_%';@ ~ '^[a-z]+$';@ ~* '^[a-b]{1,2}$';@ ~ '^\d*$';@ !~ '\s';@ ~ '^\w+$';` +
			`@ ~ '[^[:alpha:]]';@ ~ 'a|^$';@ SIMILAR TO '(a|1)%';left(@, 1) ? #;right(@, 2) = @;substr(@, 2, 1) ? #;strpos(@, 'b') ? $;` +
			`@ || @ ? #;@::varchar(2) = @;replace(@, ' ', '') = @;split_part(@, ' ', 2) = ''`),
	}, {
		list("date;timestamp;timestamp(0);timestamptz"), list("'2020-01-01';'2020-01-02';'2020-01-31';'2020-03-01';'infinity'"),
		list("2019-12-31 23:59:59.7;2020-01-01;2020-01-01 00:00:00.2;2020-01-01 12:00;2020-01-02;2020-01-31;2020-02-29;2020-03-01;1999-01-01;infinity;-infinity"),
		list("@ + interval '1 day' ? @;@ - interval '1 mon' ? @;@ + interval '1 mon' ? #;@::date ? #;@::date - @::date ? $;@::date + $ ? @;" +
			"@::timestamp - @::timestamp ? '1 day';extract(year from @) ? 2020;extract(dow from @) ? $;date_trunc('month', @) ? @;isfinite(@)"),
	}, {
		list("mood;reversed;text"), list("'sad';'ok';'happy'"), list("sad;ok;happy"), list("@::text LIKE '%a%';length(@::text) ? $"),
	}, {
		list("bool"), list("true;false"), list("t;f"), list("@;NOT @;@ IS TRUE;@ IS NOT FALSE;@::int + @::int ? 1;(@ AND @) = @"),
	}}
)

type drawer struct {
	*rand.Rand
	family
}

func (d drawer) pick(from []string) string { return from[d.IntN(len(from))] }

func (d drawer) atom() string {
	templates := shared
	if d.IntN(2) == 0 {
		templates = d.templates
	}
	var b strings.Builder
	quoted := false
	for _, c := range d.pick(templates) {
		from := map[rune][]string{'@': {"a", "a", "b"}, '#': d.constants, '?': list("<;<=;=;<>;>=;>"), '$': list("0;1;2;3")}[c]
		if quoted = quoted != (c == '\''); quoted || from == nil {
			b.WriteRune(c)
		} else {
			b.WriteString(d.pick(from))
		}
	}
	return b.String()
}

func (d drawer) condition(atoms []string, depth int) string {
	if depth == 0 || d.IntN(3) == 0 {
		return d.pick(atoms)
	}
	form := d.pick(list("(%s) AND (%s);(%s) AND (%s);(%s) OR (%s);(%s) OR (%s);NOT (%s) OR (%s);(%s) IS TRUE AND (%s);" +
		"(%s) = (%s);CASE WHEN %s THEN %s ELSE true END"))
	return fmt.Sprintf(form, d.condition(atoms, depth-1), d.condition(atoms, depth-1))
}

func (d drawer) trial() *trial {
	from, to := d.pick(d.types), d.pick(d.types)
	if d.IntN(2) == 0 {
		to = from
	}
	atoms := []string{d.atom(), d.atom(), d.atom(), d.atom()}
	return &trial{
		columns: fmt.Sprintf("a %s%s, b %[1]s", from, d.pick([]string{"", " NOT NULL"})), target: fmt.Sprintf("a %s, b %[1]s", to),
		check: d.condition(atoms[:3], 2), demand: d.condition(atoms[1:], 1),
	}
}

func (d drawer) cell() *string {
	if d.IntN(7) == 0 {
		return nil
	}
	return new(d.pick(d.values))
}

// TestAgreesWithPostgreSQL draws pairs of CHECKs, and has the server test every
// claim about them on boundary rows.
func TestAgreesWithPostgreSQL(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 0))
	var trials []*trial
	var drawers []drawer
	for range *pairs {
		d := drawer{random, families[random.IntN(len(families)+4)%len(families)]}
		trials, drawers = append(trials, d.trial()), append(drawers, d)
	}
	o := newOracle(t)
	o.prepare(t, trials)
	verdicts, truths := map[logic.Verdict]int{}, map[bool]int{}
	for i, c := range trials {
		result := c.row.Implies(logic.Of(c.requirement))
		verdicts[result.Verdict]++
		if result.Verdict == logic.Unknown {
			t.Logf("unknown: %v: %s", c, result.Reason)
		}
		tries := map[bool]int{true: 60, false: 12}[result.Verdict == logic.Implied]
		evaluator, bounds := c.row.Compile(logic.Of(c.requirement)), c.row.Bounds("a")
		var written [][]*string
		for range tries {
			cells := []*string{drawers[i].cell(), drawers[i].cell()}
			sent, outcome := o.play(t, c, cells)
			if sent != nil {
				checkBounds(t, c, bounds, sent[0])
			}
			if strings.HasPrefix(outcome, "not ") {
				continue
			}
			written = append(written, cells)
			truth := evaluate(c, evaluator, sent)
			truths[truth != logic.EvalUnknown]++
			switch {
			case outcome == "false" && result.Verdict == logic.Implied:
				t.Errorf("%v: implied, but %s fails", c, show(sent))
			case outcome != "false" && result.Always:
				t.Errorf("%v: every row is to fail, but %s passes", c, show(sent))
			case truth != logic.EvalUnknown && truth.String() != outcome && (outcome != "passed" || truth == logic.EvalFalse):
				t.Errorf("%v: %s is %s, and evaluates to %v", c, show(sent), outcome, truth)
			}
		}
		if result.Verdict == logic.Broken && !result.NoExample && (len(written) > 0 || len(result.Example) == 2) {
			cells := complete(c, result.Example, append(written, nil)[0])
			if _, outcome := o.play(t, c, cells); outcome != "false" {
				t.Errorf("%v: the example %s is %s", c, show(cells), outcome)
			}
		}
	}
	t.Logf("verdicts %v, rows decided %v", verdicts, truths)
	if verdicts[logic.Implied] < *pairs/10 || verdicts[logic.Unknown] > *pairs/10 || truths[false] > truths[true]/10 {
		t.Errorf("too little was decided: verdicts %v, rows %v", verdicts, truths)
	}
}

func checkBounds(t *testing.T, c *trial, b logic.Bounds, cell *string) {
	t.Helper()
	ok := b.Null
	if cell != nil {
		special, isSpecial := map[string]bool{"nan": b.NaN, "infinity": b.Infinity, "-infinity": b.NegativeInfinity}[strings.ToLower(*cell)]
		ok = (special || !isSpecial) && (b.MaxLength < 0 || len([]rune(strings.TrimRight(*cell, " "))) <= b.MaxLength) &&
			(!b.Finite || slices.ContainsFunc(b.Values, func(v string) bool { return v == *cell || compareNumbers(v, *cell) == 0 }))
		if ok && !isSpecial {
			ok = (b.Min == nil || compareNumbers(*cell, b.Min.Text) != -1) && (b.Max == nil || compareNumbers(*cell, b.Max.Text) != 1)
		}
	}
	if !ok {
		t.Errorf("%v: %s is outside the bounds %.20v", c, show([]*string{cell}), b)
	}
}

// compareNumbers returns -1, 0 or 1, or 2 where a text is no number.
func compareNumbers(a, b string) int {
	x, isX := new(big.Rat).SetString(a)
	y, isY := new(big.Rat).SetString(b)
	if !isX || !isY {
		return 2
	}
	return x.Cmp(y)
}
