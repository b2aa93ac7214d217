package oracle_test

import (
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/oracle"
	"github.com/schemalag/schemalag/internal/pattern"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// No finding of the check names the table that these write to.
func TestARerunDoesNotHaltTheSubscription(t *testing.T) {
	t.Parallel()
	for _, table := range []string{"leaf", "excluded"} {
		t.Run(table, func(t *testing.T) {
			t.Parallel()
			link := pgtest.NewLink(t, `CREATE TABLE excluded (id int PRIMARY KEY);
				CREATE TABLE root (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE leaf PARTITION OF root DEFAULT`)
			link.Pub.Exec(t, "ALTER PUBLICATION pub SET (publish_via_partition_root = true)")
			link.Sub.Exec(t, "ALTER SUBSCRIPTION "+link.Name+" REFRESH PUBLICATION WITH (copy_data = false)")
			link.Pub.Exec(t, "ALTER TABLE root ADD note text; ALTER TABLE excluded ADD note text")
			b := newBench(t, link, "postgres")
			var err error
			if b.pair.Filter, err = pattern.NewFilter(nil, []string{"excluded"}); err != nil {
				t.Fatal(err)
			}
			script := oracle.Script{Path: "write.sql", Statements: []sqlparse.Statement{{SQL: "INSERT INTO " + table + " VALUES (1)", Line: 1}}}
			_, err = monitor.Rerun(t.Context(), b.pair, b.state, script, monitor.ProofOptions{}, func(monitor.Link) error { return nil })
			if err == nil || !strings.Contains(err.Error(), "would halt the subscription, as missing-column") {
				t.Errorf("got %v", err)
			}
			if rows := link.Pub.Value(t, "TABLE "+table); rows != "" {
				t.Errorf("the publisher has %q", rows)
			}
		})
	}
}
