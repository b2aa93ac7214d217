package monitor

import (
	"testing"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/pgtest"
)

// Dates, arrays and JSON have to be parsed, which does allocate.
func TestHarmlessValuesCostNoAllocation(t *testing.T) {
	columns := []struct{ name, sent, kept, harmless, harmful string }{
		{"a", "bigint", "integer", "-123456", "3000000000"},
		{"b", "text", "varchar(5)", "héllo", "hello!"},
		{"c", "numeric", "numeric(6,2)", "1234.50", "12345.50"},
		{"d", "numeric(8,4)", "numeric(8,2)", "12.5000", "12.5001"},
		{"g", "float8", "float4", "1.5", "0.123456789012"},
		{"f", "text", "uuid", "6ba7b810-9dad-11d1-80b4-00c04fd430c8", "none"},
	}
	link := pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY)")
	shape := &catalog.Shape{Table: catalog.Name{Schema: "public", Name: "t"}}
	for _, c := range columns {
		link.Pub.Exec(t, "ALTER TABLE t ADD "+c.name+" "+c.sent)
		link.Sub.Exec(t, "ALTER TABLE t ADD "+c.name+" "+c.kept)
		shape.Columns = append(shape.Columns, catalog.ShapeColumn{Name: c.name})
	}
	cfg, err := config.Load("", func(string) string { return "" }, config.Overrides{Publisher: link.Pub.DSN("app"), Subscriber: link.Sub.DSN("app")})
	if err != nil {
		t.Fatal(err)
	}
	inspector := inspect(atRisk(Check(t.Context(), cfg.Pairs, nil)[0].Links[0])[shape.Table])(shape)
	for i, c := range columns {
		change := catalog.Change{Shape: shape, Operation: catalog.Insert, New: make([]catalog.Value, len(columns))}
		change.New[i].Text = []byte(c.harmless)
		var keys []string
		if n := testing.AllocsPerRun(100, func() { keys = inspector(change) }); n != 0 || len(keys) != 0 {
			t.Errorf("%s into %s: %v allocations, and the faults %q", c.sent, c.kept, n, keys)
		}
		if change.New[i].Text = []byte(c.harmful); len(inspector(change)) == 0 {
			t.Errorf("%s passes into %s", c.harmful, c.kept)
		}
	}
}
