package preflight

import (
	"context"
	"slices"
	"testing"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/twin"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// An edit that leaves the twin's rows alone is harmless only where those are all of production's.
func TestOnlyAWholeSampleClearsAnEdit(t *testing.T) {
	const sample = 3
	link := pgtest.NewLink(t, `CREATE TABLE empty (id int PRIMARY KEY, head text);
		CREATE TABLE small (LIKE empty INCLUDING ALL); CREATE TABLE long (LIKE empty INCLUDING ALL);
		CREATE TABLE wide (LIKE empty INCLUDING ALL); CREATE TABLE packed (LIKE empty INCLUDING ALL)`)
	link.Pub.Exec(t, `INSERT INTO small VALUES (1, 'a'), (2, NULL); INSERT INTO long SELECT generate_series(1, 9);
		INSERT INTO wide SELECT 1, 'a' UNION ALL SELECT 9, string_agg(md5(n::text), '') FROM generate_series(1, 2000) n;
		INSERT INTO packed VALUES (1, 'a'), (9, repeat('a', 20000))`)
	cfg, err := config.Load("", func(string) string { return "" }, config.Overrides{Publisher: link.Pub.DSN("monitor"), Subscriber: link.Sub.DSN("monitor")})
	if err != nil {
		t.Fatal(err)
	}
	const sql = `DELETE FROM empty WHERE id = 9; DELETE FROM small WHERE id = 9; DELETE FROM long WHERE id = 9;
		DELETE FROM wide WHERE id = 9; DELETE FROM packed WHERE id = 9`
	var options Options
	if options.Migration.Subscriber, err = migration.Parse("change.sql", sql, migration.Options{}); err != nil {
		t.Fatal(err)
	}
	result, err := Run(t.Context(), []Subject{{
		Pair: cfg.Pairs[0], Sample: sample, Blueprint: func(ctx context.Context) (twin.Blueprint, error) { return twin.Draw(ctx, cfg.Pairs[0], sample) },
	}}, options)
	if err != nil {
		t.Fatal(err)
	}
	var open []string
	for _, f := range result.Check.Links[0].Findings {
		if open = append(open, f.Object.Name); f.Impact != diff.Open {
			t.Errorf("%s on %s: %s", f.Rule, f.Object, f.Message)
		}
	}
	if want := []string{"long", "wide", "packed"}; !slices.Equal(open, want) {
		t.Errorf("open: %v, want %v", open, want)
	}
}
