package twin_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/twin"
)

var parityCases = []string{
	"check-on-subscriber", "check-with-function", "column-added-on-publisher", "composite-gains-field", "domain-stricter-on-subscriber",
	"enum-label-on-publisher", "generated-on-subscriber", "identity-missing-on-publisher", "partition-new-leaf", "rls-forced-on-owner",
	"rls-not-forced", "table-is-view-on-subscriber", "table-new-on-publisher", "table-not-refreshed", "trigger-always-rewrites-row",
	"type-numeric-scale", "unique-on-subscriber",
}

// section returns the cases' sections of those names, each case in a schema of its own.
func section(t *testing.T, cases []string, names ...string) string {
	t.Helper()
	var sql strings.Builder
	for _, c := range cases {
		archive, err := txtar.ParseFile(filepath.Join("..", "..", "fixtures", "cases", c+".txtar"))
		must(t, err)
		fmt.Fprintf(&sql, "CREATE SCHEMA IF NOT EXISTS %q; SET search_path = %[1]q, public;\n", c)
		for _, file := range archive.Files {
			if slices.Contains(names, strings.TrimSuffix(file.Name, ".sql")) {
				sql.Write(file.Data)
			}
		}
	}
	return sql.String()
}

// predicted returns what the catalogs alone say of a pair.
func predicted(t *testing.T, pair config.Pair) []string {
	t.Helper()
	file, _, err := monitor.Take(t.Context(), pair)
	must(t, err)
	var lines []string
	for _, f := range monitor.Judge(t.Context(), pair, nil, file).All() {
		lines = append(lines, fmt.Sprintln(f.Link, f.Rule, f.Object, f.Impact, f.When, f.Message))
	}
	return lines
}

func TestFreshStageHasProductionsFindings(t *testing.T) {
	t.Parallel()
	const rights = `RESET search_path; CREATE TABLE granted (id int PRIMARY KEY); CREATE TABLE denied (id int PRIMARY KEY);
		ALTER TABLE denied OWNER TO app;`
	pub, sub := pgtest.Publisher(t).NewDB(t), pgtest.Subscriber(t).NewDB(t)
	pub.Exec(t, section(t, parityCases, "both", "publisher")+rights+
		"CREATE PUBLICATION pub FOR ALL TABLES; CREATE PUBLICATION few FOR TABLE granted, denied")
	sub.Exec(t, section(t, parityCases, "both", "subscriber")+rights)
	first := pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{With: "binary = true"})
	second := pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{Publications: "few"})
	if sub.Server.Major >= 16 {
		sub.Exec(t, "ALTER SUBSCRIPTION "+second.Name+" SET (password_required = false, run_as_owner = true);"+
			"ALTER SUBSCRIPTION "+second.Name+" OWNER TO applier; GRANT ALL ON granted TO applier; GRANT INSERT ON denied TO applier")
	}
	sub.Exec(t, "ALTER SUBSCRIPTION "+second.Name+" DISABLE;"+section(t, parityCases, "drift.subscriber"))
	pub.Exec(t, section(t, parityCases, "drift.publisher"))

	want := predicted(t, pairOf(t, pub, sub, "monitor"))
	if len(want) < len(parityCases)-2 || sub.Server.Major >= 16 && !strings.Contains(strings.Join(want, ""), "missing-privilege public.denied") {
		t.Fatalf("production has too few findings to compare: %q", want)
	}
	built := build(t, draw(t, first, 5), twin.Options{})
	s := deal(t, built, twin.Rows{})
	if d := cmp.Diff(want, predicted(t, s.Pair())); d != "" {
		t.Errorf("findings (-production +twin):\n%s", d)
	}
	if len(built.Doubts()) > 0 || len(s.Barren()) > 0 {
		t.Errorf("doubts: %v; tables without rows: %v", built.Doubts(), s.Barren())
	}
	s.settle(t, "") // No row that would halt a link has crossed.
}
