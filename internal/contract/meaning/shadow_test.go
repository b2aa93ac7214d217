package meaning_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/meaning"
)

func TestShadow(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, `CREATE TABLE payments (id int PRIMARY KEY, amount int, card text);
		INSERT INTO payments SELECT i, i * 1000, 'hunter2' FROM generate_series(1, 20) AS i;
		REVOKE ALL ON payments FROM app; GRANT SELECT (id, amount) ON payments TO app;
		CREATE VIEW review AS SELECT amount >= 10000 AS large FROM payments;
		CREATE VIEW only_large AS SELECT true AS large FROM payments WHERE amount >= 10000`)
	versions := func(older, newer string) []*contract.Contract {
		return []*contract.Contract{
			version{"1", "", []string{"retirement: {quietShadow: 7d}"}, []string{column("amount", older)}}.parse(t),
			version{"2", "", nil, []string{column("amount", newer)}}.parse(t),
		}
	}
	run := newRun(t, nil, db, "app")
	for name, c := range map[string]struct {
		older, newer string
		rows         int
		want         []string
	}{
		"view and expression": {"readerView: review.large", large, 0, []string{"held 1"}},
		"other types":         {"reader: amount / 1000", "reader: amount / 1000.00", 0, []string{"held 1"}},
		"threshold":           {large, "reader: amount >= 7000", 0, []string{"contract-shadow-differs reproduced … about 3 of 20 recent rows", "held 0"}},
		"recent only":         {large, "reader: amount >= 7000", 12, []string{"about 1 of 12 recent rows", "held 0"}},
		"no row is NULL":      {"readerView: only_large.large", "reader: NULLIF(amount >= 10000, false)", 0, []string{"held 1"}},
		"no row is not false": {"readerView: only_large.large", large, 0, []string{"about 9 of 20", "held 0"}},
		"denied":              {large, "reader: card = ''", 0, []string{"contract-unchecked … permission denied", "held 0"}},
		"fails":               {large, "reader: (amount || 'x')::int", 0, []string{"contract-unchecked … integer: … (SQLSTATE", "held 0"}},
	} {
		t.Run(name, func(t *testing.T) {
			run.Rows = cmp.Or(c.rows, 100)
			_, result := meaning.Shadow(t.Context(), run, versions(c.older, c.newer), nil, today)
			if expect(t, result, c.want...); len(result.Findings) > 0 && result.Findings[0].Example != "" {
				t.Errorf("it shows %s", result.Findings[0].Example)
			}
		})
	}
	run.Rows, run.ShowValues = 100, true
	_, result := meaning.Shadow(t.Context(), run, versions(large, "reader: amount > 10000"), nil, today)
	expect(t, result, "(id)=(10): old true, new false", "held 0")

	const day = 24 * time.Hour
	contracts := versions(large, "reader: amount > 9500")
	var records []meaning.Shadowed
	quietAfter := func(run *contract.Run, days time.Duration) time.Time {
		t.Helper()
		if records, _ = meaning.Shadow(t.Context(), run, contracts, records, today.Add(days*day)); len(records) != 1 {
			t.Fatalf("got %+v", records)
		}
		return records[0].QuietSince
	}
	retirement := func(contracts []*contract.Contract) contract.Result {
		return meaning.Versions(t.Context(), run, contracts, records, today.Add(100*day))
	}
	if !quietAfter(run, 0).Equal(today) || !quietAfter(run, 6).Equal(today) || !quietAfter(newRun(t, nil, db, "postgres"), 8).Equal(today) {
		t.Errorf("the quiet time was lost: %+v", records)
	}
	expect(t, retirement(contracts), "held 3") // the refused role saw nothing
	quietAfter(run, 9)
	expect(t, retirement(contracts), "contract-past-retirement … quiet for 9d of 7d", "held 2")
	expect(t, retirement(versions(large, "reader: amount > 0")), "held 3")
	for _, change := range []string{"UPDATE payments SET amount = 9600", "DELETE FROM payments"} {
		if db.Exec(t, change); !quietAfter(run, 10).IsZero() {
			t.Errorf("quiet after %s", change)
		}
	}
}
