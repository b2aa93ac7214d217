package incident

import (
	"fmt"
	"testing"

	"github.com/schemalag/schemalag/catalog"
)

func TestSceneOfAWideTable(t *testing.T) {
	table := &catalog.Table{Name: catalog.Name{Schema: "public", Name: "t"}, Kind: catalog.OrdinaryTable}
	for i := range 1600 {
		table.Columns = append(table.Columns, catalog.Column{Name: fmt.Sprint("c", i), Type: &catalog.TypeRef{SQL: "text"}})
	}
	scenes := Scenes{View: View{Subscriber: &catalog.Snapshot{Tables: []*catalog.Table{table}}}}
	scene := scenes.Of(new(narrow("public.t.c1234")))
	if p := scene.Environment; scene.Writer != nil || len(p.Columns) != maxColumns+1 || p.Columns[maxColumns].Name != "c1234" || p.Omitted != 1499 {
		t.Errorf("got %+v", p)
	}
}
