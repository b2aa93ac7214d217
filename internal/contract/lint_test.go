package contract

import (
	"fmt"
	"strings"
	"testing"
)

func brief(gaps []Gap) string {
	var all []string
	for _, g := range gaps {
		all = append(all, fmt.Sprint(g.Line, " ", g.Part))
	}
	return strings.Join(all, ", ")
}

func TestLintNamesEachMissingPart(t *testing.T) {
	text := sampleText(t)
	for _, c := range []struct{ old, new, want string }{
		{"", "", ""},
		{"The sum that was captured.", "TODO", "28 definition"},
		{"value: USD", "value: 'TODO: such as USD'", "35 unit"},
		{"property: scale", "property: x", "35 unit"},
		{"value: capture", "value: null", "37 lifecycle-event"},
		{"property: nullMeans", "property: nulMeans", "38 not-read, 28 null-meaning"},
		{"- {name: settled, stored: complete, expect: true}", "", "61 examples, 61 interpretation"},
		{"99.99}, expect: false", "99.99}", "45 interpretation"},
		{"property: reader,", "property: x,", "43 interpretation"},
		{"property: writer", "property: x", "45 examples"},
		{"{dollars: 99.99}", "{dolars: 99.99}", "45 examples, 45 examples"},
		{"{dollars: 99.99}", "{Dollars: 99.99, id: 7}", ""},
		{"{dollars: 99.99}", "99.99", ""},
		{"stored: complete", "input: {status: complete}", ""},
		{"team:", "x-team:", "28 owner"},
	} {
		got := Lint([]*Contract{mustParse(t, strings.Replace(text, c.old, c.new, 1))}, false)
		if brief(got.Gaps) != c.want || got.Promising != 2 || got.Structural != 2 {
			t.Errorf("%q for %q: got %s, want %s", c.new, c.old, brief(got.Gaps), c.want)
		}
	}
}

func TestWhichColumnsAreLinted(t *testing.T) {
	const amount = "\n  - {name: amount, logicalType: integer"
	for _, c := range []struct {
		fields    string
		every     bool
		promising int
		notes     string
	}{
		{"description: x", false, 0, ""},
		{"description: x", true, 1, ""},
		{"criticalDataElement: true", false, 1, ""},
		{"customProperties: [{property: precision, value: 9}, {property: scale, value: 2}]", false, 0, ""},
		{"quality: [{type: text}]}" + amount, false, 1, "8 not-run"},
		{custom("unit", "kg") + "}" + amount, false, 1, "9 no-promise"},
	} {
		got := Lint([]*Contract{mustParse(t, withColumn(c.fields))}, c.every)
		if got.Promising != c.promising || brief(got.Notes) != c.notes || got.Gaps[0].Part != OwnerPart {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestSeveralVersionsNeedHistory(t *testing.T) {
	retired := mustParse(t, strings.Replace(withColumn(custom("unit", "kg")), "shop", "payments", 1)+"status: retired")
	same(t, "", brief(Lint([]*Contract{retired}, false).Gaps))
	same(t, "1 historical-rows", brief(Lint([]*Contract{retired, mustParse(t, sampleText(t))}, false).Gaps))
}

func TestSuspects(t *testing.T) {
	for column, want := range map[string]Hides{
		"amount integer": HidesMoney, "unitPrice number": HidesMoney, "amount string": HidesMoney, "total_cents integer": HidesMoney,
		"tax_rate number": HidesUnit, "total_weight number": HidesUnit, "timeout_ms integer": HidesUnit, "created_at integer": HidesUnit,
		"order_status string": HidesAction, "status_code integer": HidesAction, "is_approved boolean": HidesAction, "settled_at timestamp": HidesAction,
		"price_id integer": "", "refund_count integer": "", "created_at timestamp": "", "tax_office string": "", "state string": "", "42 integer": "",
	} {
		name, logical, _ := strings.Cut(column, " ")
		var got Hides
		for _, s := range (&Table{Columns: []*Column{{Name: name, Logical: Logical(logical)}, {Name: "city"}}}).Suspects() {
			got = s.Hides
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", column, got, want)
		}
	}
}
