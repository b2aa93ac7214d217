package signature_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/signature"
)

// These make the tests long enough to measure with. docs/signatures.md has the commands.
var (
	seeds         = flag.Int("seeds", 1, "how often to play each story")
	storyRows     = flag.Int("rows", 3000, "the rows that a story's table begins with")
	target        = flag.Int("target", 100, "the statistics target; ANALYZE samples 300 times as many rows")
	manyTables    = flag.Int("tables", 210, "how many tables to read")
	pgbenchScale  = flag.Int("pgbench-scale", 1, "its scale factor")
	pgbenchRuns   = flag.Int("pgbench-runs", 3, "how often to run it")
	pgbenchLength = flag.Int("pgbench-transactions", 600, "in each run")
)

// Values of a row, from its uniform random number u, its normal one z, and its number i.
const (
	cents    = "round(exp(8 + z))::bigint"
	wide     = "round(exp(9 + 2 * z))::bigint"
	prices   = "('{499,999,1999,4999,9900}'::bigint[])[1 + floor(5 * u * u)]"
	statuses = "CASE WHEN u < 0.9 THEN 'paid' WHEN u < 0.98 THEN 'open' WHEN u < 0.998 THEN 'failed' WHEN u < 0.9997 THEN 'held' " +
		"WHEN u < 0.99993 THEN 'disputed' ELSE 'lost' END"
)

// A story is one column over time. In its expression, step counts the ANALYZEs,
// and born is the step at which the row was added. Each step adds a twentieth to the table.
type story struct {
	expression string
	// want is the one question that it must raise, if any.
	want signature.Topic
}

const steps = 8

var stories = map[string]story{
	"steady_amount":   {expression: cents},
	"steady_wide":     {expression: wide},
	"steady_prices":   {expression: prices},
	"steady_status":   {expression: statuses},
	"steady_nulls":    {expression: "CASE WHEN u > 0.3 THEN z END"},
	"creeping_nulls":  {expression: "CASE WHEN u > 0.1 + 0.01 * step THEN z END"},
	"backfilled":      {expression: "CASE WHEN u < step / 6.0 THEN z END"},
	"doubling":        {expression: cents + " * 2 ^ step"},
	"tenfold":         {expression: cents + " * CASE WHEN step > 2 THEN 10 ELSE 1 END"},
	"taking_off":      {expression: cents + " * CASE WHEN step > 2 THEN 500 WHEN step = 2 THEN 5 ELSE 1 END"},
	"reset_meter":     {expression: cents + " * ('{1,3,10,30,100,1,3,10}'::int[])[step + 1]"},
	"walking_balance": {expression: "round(z * 3000 * sqrt(step))"},
	"rising_number":   {expression: "i + step * step * 100000"},
	"epoch":           {expression: "1700000000 + i * 60"},
	"inflation":       {expression: cents + " * (1 + 0.3 * born)"},
	"two_currencies":  {expression: cents + " * CASE WHEN u < 0.2 + 0.08 * step THEN 100 ELSE 1 END"},
	"whales":          {expression: cents + " * CASE WHEN born > 0 AND u < 0.02 THEN 100 ELSE 1 END"},
	"months":          {expression: "'2026-0' || born"},
	"cities":          {expression: "translate(floor(u * (100 + 30 * born))::text, '0123456789', 'abcdefghij')"},

	"all_to_dollars":     {cents + " / CASE WHEN step > 2 THEN 100.0 ELSE 1 END", signature.ScaleShift},
	"to_whole_dollars":   {"round(exp(6 + z))::bigint / CASE WHEN step > 2 THEN 100 ELSE 1 END", signature.ScaleShift},
	"all_to_millis":      {wide + " * CASE WHEN step > 2 THEN 1000 ELSE 1 END", signature.ScaleShift},
	"epoch_to_millis":    {"(1700000000::bigint + i * 60) * CASE WHEN born > 2 THEN 1000 ELSE 1 END", signature.ScaleShift},
	"to_bytes":           {prices + " * CASE WHEN step > 2 THEN 1024 ELSE 1 END", signature.ScaleShift},
	"new_in_dollars":     {cents + " / CASE WHEN born > 2 THEN 100.0 ELSE 1 END", signature.ScaleShift},
	"new_wide_dollars":   {wide + " / CASE WHEN born > 2 THEN 100.0 ELSE 1 END", signature.ScaleShift},
	"new_prices_dollars": {prices + " / CASE WHEN born > 2 THEN 100.0 ELSE 1 END", signature.ScaleShift},
	"slowly_to_cents":    {cents + " * CASE WHEN u < 0.015 * step THEN 100 ELSE 1 END", signature.ScaleShift},
	"backfill_in_steps":  {cents + " / CASE WHEN u < step / 6.0 THEN 1000.0 ELSE 1 END", signature.ScaleShift},
	"new_are_null":       {"CASE WHEN born < 3 THEN " + cents + " END", signature.MoreNulls},
	"slowly_null":        {"CASE WHEN u > 0.02 + 0.015 * step THEN z END", signature.MoreNulls},
	"queue":              {"CASE WHEN u > 0.4 * (step % 2) THEN z END", signature.MoreNulls},
	"new_status":         {"CASE WHEN born > 2 AND z > 0 THEN 'authorised' ELSE " + statuses + " END", signature.NewValue},
	"creeping_status":    {"CASE WHEN z > 4 - 0.35 * step AND step > 0 THEN 'authorised' ELSE " + statuses + " END", signature.NewValue},
	"numbered_status":    {"CASE WHEN born > 2 THEN 99 ELSE floor(3 * u)::int END", signature.NewValue},
}

// tell makes the table for the stories. u and z stay with a row.
func tell(t *testing.T, seed int) (w *watcher, load func(step int, where string)) {
	var columns []string
	for _, name := range slices.Sorted(maps.Keys(stories)) {
		columns = append(columns, stories[name].expression+" AS "+name)
	}
	query := "SELECT " + strings.Join(columns, ", ") + " FROM dice, (SELECT $1::int AS step) s WHERE born <= step"
	w = watch(t, pgtest.Publisher(t), "monitor", fmt.Sprintf(`SELECT setseed(%[1]d / 1000.0);
		CREATE TABLE dice AS SELECT i, greatest(0, ceil(20.0 * (i - %[2]d) / %[2]d))::int AS born, random() AS u,
			sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random()) AS z FROM generate_series(1, 2 * %[2]d) i;
		CREATE TABLE t WITH (autovacuum_enabled = off) AS %[3]s WITH NO DATA; CREATE PUBLICATION pub FOR TABLE t`,
		seed, *storyRows, strings.Replace(query, "$1", "0", 1)))
	w.exec("SET default_statistics_target = %d", *target)
	_, err := w.conn.Exec(t.Context(), fmt.Sprint("SET default_statistics_target = ", *target))
	w.check(err)
	return w, func(step int, where string) {
		w.exec("TRUNCATE t; INSERT INTO t %s AND %s", strings.Replace(query, "$1", fmt.Sprint(step), 1), where)
		w.analyze("t")
	}
}

func TestStories(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, load := tell(t, seed)
			got := map[string][]signature.Topic{}
			for step := range steps {
				load(step, "true")
				for _, q := range w.update().Questions {
					got[q.Object.Column] = append(got[q.Object.Column], q.Topic)
					t.Logf("step %d: %s: %s", step, q.Object.Column, q.Seen)
				}
			}
			for name, s := range stories {
				if fmt.Sprint(got[name]) != "["+string(s.want)+"]" {
					t.Errorf("%s: got %v, want [%s]", name, got[name], s.want)
				}
			}
		})
	}
}

func TestSmallYoungAndReloadedTablesAreQuiet(t *testing.T) {
	t.Parallel()
	w, load := tell(t, 0)
	for _, next := range []struct {
		step  int
		where string
	}{
		{0, "i <= 200"}, {7, "i <= 400"}, // too small to judge
		{0, "true"}, {0, "false"}, {0, "u < 0.25"}, {0, "u > 0.7"}, {0, "z > 0.5"}, {0, "true"}, // reloads, seen half way
	} {
		load(next.step, next.where)
		w.expect(1)
	}
	load(7, "true")
	if len(w.update().Questions) == 0 {
		t.Error("a reload with other data went unnoticed")
	}
}

func TestAnOutgrownBaselineIsDropped(t *testing.T) {
	t.Parallel()
	w := watch(t, pgtest.Publisher(t), "monitor", `CREATE TABLE t WITH (autovacuum_enabled = off) AS
		SELECT 1 + i % 9 AS price, 'test' AS status FROM generate_series(1, 600) i; CREATE PUBLICATION pub FOR TABLE t`)
	w.analyze("t")
	w.expect(1)
	w.exec("INSERT INTO t SELECT 100 * nullif(1 + i %% 9, 5), 'live' FROM generate_series(1, 9000) i")
	w.analyze("t")
	w.expect(1)
}
