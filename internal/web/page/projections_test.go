package page

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/internal/incident"
)

func TestColumnsAreComparedAsFarAsTheyAreKnown(t *testing.T) {
	var same []incident.Column
	for i := range fewColumns + 2 {
		same = append(same, incident.Column{Name: fmt.Sprint("c", i), Type: "text"})
	}
	writer := projection{Seen: &incident.Projection{Omitted: 5, Columns: append([]incident.Column{{Name: "own", Type: "bigint"}, {Name: "new", Type: "date"}}, same...)}}
	environment := projection{Seen: &incident.Projection{Columns: append([]incident.Column{{Name: "own", Type: "integer", NotNull: true}}, same...)}}
	compareColumns(&writer, &environment, "own")
	want := []line{{Name: "own", Value: "integer NOT NULL", Own: true, Differs: true}, {Name: "new", Value: "not there", Differs: true, Absent: true}, {Name: "c0", Value: "text"}}
	if delta := cmp.Diff(want, environment.Lines[:3]); delta != "" {
		t.Error(delta)
	}
	if len(writer.Lines) != len(environment.Lines) || writer.Unlisted != 7 || environment.Unlisted != 2 {
		t.Errorf("the writer is %+v, and the environment %+v", writer, environment)
	}
	if l, known := writer.column("beyond", "not sent"); known {
		t.Errorf("a column that may be among the omitted ones is %q", l.Value)
	}
}
