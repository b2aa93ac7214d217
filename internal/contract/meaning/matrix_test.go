package meaning_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/meaning"
)

var today = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

const ending = "retirement: {date: 2027-01-01}"

// crossing returns the two cells between the first two versions, the old writer's first, and all their reasons.
func crossing(m meaning.Matrix) (cells, reasons string) {
	for _, c := range []meaning.Cell{m.Cells[1], m.Cells[len(m.Versions)]} {
		cells += fmt.Sprintf("%s/%s ", c.Readable.Answer, c.Meaning.Answer)
		for _, r := range append(c.Readable.Reasons, c.Meaning.Reasons...) {
			reasons += r.Text + "\n"
		}
	}
	return strings.TrimSpace(cells), reasons
}

func TestMatrix(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, "CREATE TABLE payments (id int PRIMARY KEY, amount numeric, status text)")
	live, none := newRun(t, db, nil, "app"), newRun(t, nil, nil, "")
	list := func(columns ...string) []string { return columns }
	one := func(head string, custom ...string) []string { return list(column(head, custom...)) }
	allowing := func(values string) []string {
		return one("status, quality: [{metric: invalidValues, mustBe: 0, arguments: {validValues: [" + values + "]}}]")
	}
	event := func(keys, mapper string) []string {
		return one("event, logicalType: object, properties: ["+keys+"]", "mapper: [{column: total, "+mapper+"}]")
	}
	stages := "examples: [{input: {stage: authorised}, expect: %t}]"

	for name, c := range map[string]struct {
		run           *contract.Run
		older, newer  []string
		cells, reason string
	}{
		"alike": {none, one("amount", "scale: 2"), one("amount", "scale: 2"), "yes/yes yes/yes", "Both declare the same"},
		"declared scale": {none, one("amount, physicalType: bigint", "scale: 2"), one("amount, physicalType: 'numeric(12,2)'", "scale: 0"),
			"yes/no yes/no", "The writer's scale is 0, and the reader's is 2."},
		"declared event": {none, one("status", "lifecycleEvent: settlement"), one("status", "lifecycleEvent: authorisation"), "yes/no yes/no", "lifecycle event"},
		"other words":    {none, one("amount, description: Net."), one("amount, description: Gross."), "yes/unknown yes/unknown", "differ in definition"},
		"unplayed":       {none, one("amount", cents, large, hundred), one("amount", cents, large, hundred), "yes/unknown yes/unknown", "No database"},
		"renamed":        {none, one("amount"), one("total"), "no/unknown no/unknown", "The writer calls it total."},
		"retyped":        {none, one("amount, logicalType: integer"), one("amount, physicalType: text"), "no/unknown no/unknown", "written as text"},
		"unknown type":   {none, one("status, physicalType: stage"), one("status, physicalType: phase"), "unknown/yes unknown/yes", "written as phase"},
		"now optional":   {none, one("amount, required: true"), one("amount"), "yes/yes no/unknown", "may leave it NULL"},
		"column added":   {none, one("amount"), list(column("amount"), column("note")), "yes/yes yes/yes", "is new"},
		"required added": {none, one("amount"), list(column("amount"), column("id, required: true")), "no/unknown yes/yes", "requires id"},
		"promise added":  {live, one("amount"), list(column("amount"), column("id, required: true")), "yes/yes yes/yes", "NOT NULL"},
		"column dropped": {none, list(column("amount"), column("status")), one("amount"), "yes/yes no/unknown", "no longer has status"},
		"promise ended":  {live, list(column("amount"), column("status")), one("amount"), "yes/yes yes/unknown", "no longer promises"},
		"value added":    {none, allowing("a, b"), allowing("a, b, c"), "yes/yes no/unknown", "may store 'c'"},
		"key renamed": {none, event("{name: total_cents}", "key: total_cents"), event("{name: amount_cents}", "key: amount_cents"),
			"no/unknown no/unknown", "fills total from the key total_cents"},
		"key in SQL": {none, event("{name: m, properties: [{name: a}]}", `sql: "event #>> '{m,a}'"`), event("{name: m, properties: [{name: b}]}", "key: m.b"),
			"no/unknown no/unknown", "names the key m.a"},
		"key added":   {none, event("{name: a}", "key: a"), event("{name: a}, {name: b}", "key: b"), "yes/yes yes/yes", ""},
		"key retyped": {none, event("{name: a, logicalType: integer}", "key: a"), event("{name: a, logicalType: number}", "key: a"), "yes/yes no/unknown", "written as number"},

		"played scale": {live, one("amount", cents, large, hundred), one("amount", "writer: dollars", "reader: amount >= 100", "examples: [{input: {dollars: 99}, expect: false}]"),
			"yes/no yes/no", "stored as amount = 100, for which the reader gives false; expected true"},
		"played event": {live,
			one("status", "writer: CASE stage WHEN 'settled' THEN 'complete' ELSE 'pending' END", "reader: status = 'complete'", fmt.Sprintf(stages, false)),
			one("status", "writer: 'complete'", "reader: status <> 'failed'", fmt.Sprintf(stages, true)), "yes/yes yes/no", "status = 'complete'"},
		"played failure": {live, one("status", "writer: n", "reader: status::int", "examples: [{input: {n: 1}, expect: 1}]"), one("status", "writer: n || ' USD'"),
			"yes/unknown no/unknown", `invalid input syntax for type integer: "1 USD"`},
		"stated goes first": {live, one("amount", "writer: gone(dollars)", large, stated), one("amount", cents, large, hundred), "yes/yes yes/yes", "1 example is understood"},
		"other inputs": {live, one("amount", cents, large, hundred), one("amount", "writer: c", large, "examples: [{name: a hundred, input: {c: 10000}, expect: true}]"),
			"yes/yes yes/yes", "1 example is understood"},
		"not in the table yet": {live, one("net, physicalType: int", "writer: dollars", "reader: net = 1", "examples: [{input: {dollars: 1.4}, expect: true}]"),
			one("net, physicalType: 'numeric(4, 1)'", "writer: dollars"), "yes/yes yes/no", "net = 1.4"},
	} {
		t.Run(name, func(t *testing.T) {
			contracts := []*contract.Contract{version{number: "1.10", columns: c.newer}.parse(t), version{number: "1.9", columns: c.older}.parse(t)}
			matrices, _ := meaning.Matrices(t.Context(), c.run, contracts, nil, today)
			if cells, reasons := crossing(matrices[0]); cells != c.cells || !strings.Contains(reasons, c.reason) {
				t.Errorf("got %s, want %s with %q:\n%s", cells, c.cells, c.reason, reasons)
			}
		})
	}
}

func TestOnlyWhatOccursCounts(t *testing.T) {
	t.Parallel()
	run := newRun(t, nil, nil, "")
	misread := "contract-version-meaning predicted public.payments.amount: Written as "
	for name, c := range map[string]struct {
		older, newer     string
		custom           []string
		matrix, versions []string
	}{
		"both in use":       {"deprecated", "active", []string{ending}, []string{misread + "1", misread + "2", "held 3"}, []string{misread + "1", misread + "2", "held 1"}},
		"proposed":          {"active", "proposed", nil, []string{"held 1"}, []string{"held 0"}},
		"history":           {"retired", "active", nil, []string{misread + "1", "held 1"}, []string{"held 0"}},
		"history explained": {"retired", "active", []string{"historicalRows: Cents before 2026."}, []string{"held 1"}, []string{"held 0"}},
	} {
		t.Run(name, func(t *testing.T) {
			contracts := []*contract.Contract{
				version{"1", c.older, c.custom, []string{column("amount", "scale: 2")}}.parse(t), version{"2", c.newer, nil, []string{column("amount", "scale: 0")}}.parse(t),
			}
			matrices, result := meaning.Matrices(t.Context(), run, contracts, nil, today)
			if cells, _ := crossing(matrices[0]); cells != "yes/no yes/no" {
				t.Errorf("got %s", cells)
			}
			expect(t, result, c.matrix...)
			expect(t, meaning.Versions(t.Context(), run, contracts, nil, today), c.versions...)
		})
	}
}

func TestRetirement(t *testing.T) {
	t.Parallel()
	for retirement, want := range map[string]string{
		"":                   "contract-no-retirement … Version 1 is in use beside 2",
		"{date: 2026-06-02}": "",
		"{date: 2026-06-01}": "contract-past-retirement … its date, 2026-06-01, has come",
		"{date: 2026-01-01, consumers: [{name: risk}]}":                  "contract-past-retirement … not ready to end: risk must still confirm",
		"{date: 2027-01-01, consumers: [{name: risk, confirmed: true}]}": "",
		"{consumers: [{name: risk, confirmed: true}, {name: tax}]}":      "",
		"{consumers: [{name: risk, confirmed: true}]}":                   "contract-past-retirement … every consumer has confirmed",
		"{quietShadow: 7d}": "",
	} {
		older := version{columns: []string{column("amount")}}
		if retirement != "" {
			older.custom = []string{"retirement: " + retirement}
		}
		contracts := []*contract.Contract{older.parse(t), version{number: "2", columns: older.columns}.parse(t)}
		if result := meaning.Versions(t.Context(), newRun(t, nil, nil, ""), contracts, nil, today); want == "" {
			expect(t, result, "held 3")
		} else {
			expect(t, result, want, "held 2")
		}
	}
}

func TestVersionOrderAndLimit(t *testing.T) {
	t.Parallel()
	want := strings.Fields("0.9 v1.0.0 1.2.0 1.10.0 2.0.0-rc2 2.0.0-rc10 2.0.0 2026-01-05")
	var contracts []*contract.Contract
	for _, number := range want {
		contracts = append([]*contract.Contract{version{number: number, status: "draft"}.parse(t)}, contracts...)
	}
	matrices, _ := meaning.Matrices(t.Context(), newRun(t, nil, nil, ""), contracts, nil, today)
	for i, v := range matrices[0].Versions {
		if v.Version != want[i] {
			t.Errorf("%s is where %s belongs", v.Version, want[i])
		}
	}
	for i := range 25 {
		contracts = append(contracts, version{number: fmt.Sprint("3.", i)}.parse(t))
	}
	_, result := meaning.Matrices(t.Context(), newRun(t, nil, nil, ""), contracts, nil, today)
	expect(t, result, "contract-unchecked … 33 versions", "held 0")
}
