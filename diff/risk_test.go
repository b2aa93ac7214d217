package diff

import (
	"os"
	"testing"

	"github.com/schemalag/schemalag/catalog"
)

// risksOfEveryKind returns risks that read a value as each family of types, and
// in constraints. The snapshots are saved, so that fuzzing needs no server.
func risksOfEveryKind(t testing.TB) (judges []func(catalog.Change) Fault, shape *catalog.Shape) {
	t.Helper()
	data, err := os.ReadFile("testdata/text-into-everything.json")
	if err != nil {
		t.Fatal(err)
	}
	file, err := catalog.Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	table := file.Publisher.Tables[0]
	shape = &catalog.Shape{Table: table.Name}
	for _, c := range table.Columns {
		shape.Columns = append(shape.Columns, catalog.ShapeColumn{Name: c.Name})
	}
	links, _ := Match(Pair{Publisher: file.Publisher, Subscriber: file.Subscriber})
	for _, risk := range Compare(links[0]).Risks {
		judges = append(judges, risk.Bind(shape))
	}
	if len(judges) < len(table.Columns) {
		t.Fatalf("%d risks for %d columns", len(judges), len(table.Columns))
	}
	return judges, shape
}

// Whatever a row holds, judging it ends, and gives the same answer twice.
func FuzzRiskOfValue(f *testing.F) {
	for _, seed := range []string{
		"", "0", "-1e400", "NaN", "t", `\x00`, "2026-02-30 25:00+99", "1 day ago", "P1Y", `{"a": [1, "\u0000"]}`, `{{1,NULL},{"a\"",}}`,
		"[0:1]={1,2}", `("a",)`, "[1,2)", "{[1,2),empty}", "10.0.0.1/33", "$1,000.00", "0101", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "\xff",
	} {
		f.Add([]byte(seed))
	}
	judges, shape := risksOfEveryKind(f)
	f.Fuzz(func(t *testing.T, text []byte) {
		row := make([]catalog.Value, len(shape.Columns))
		for i := range row {
			row[i].Text = append([]byte{}, text...)
		}
		change := catalog.Change{Shape: shape, Operation: catalog.Insert, New: row}
		for _, judge := range judges {
			if first, second := judge(change), judge(change); first != second {
				t.Errorf("%+v, and then %+v", first, second)
			}
		}
	})
}
