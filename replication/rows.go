package replication

import (
	"fmt"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgoutput"
)

var (
	identities = map[byte]catalog.Identity{
		'd': catalog.IdentityDefault, 'n': catalog.IdentityNothing, 'f': catalog.IdentityFull, 'i': catalog.IdentityIndex,
	}
	operations = [...]catalog.Operation{
		pgoutput.KindInsert:   catalog.Insert,
		pgoutput.KindUpdate:   catalog.Update,
		pgoutput.KindDelete:   catalog.Delete,
		pgoutput.KindTruncate: catalog.Truncate,
	}
)

func shapeOf(relation *pgoutput.Relation) *catalog.Shape {
	shape := &catalog.Shape{Table: relation.Name, OID: relation.OID, Identity: identities[relation.Identity], Columns: make([]catalog.ShapeColumn, len(relation.Columns))}
	for i, column := range relation.Columns {
		shape.Columns[i] = catalog.ShapeColumn(column)
	}
	return shape
}

// rows lends its slices to one change after another.
type rows struct {
	before, after []catalog.Value
}

// change reads the rows of m. The result points into m, and is valid until the next call.
func (r *rows) change(shape *catalog.Shape, m *pgoutput.Change) (catalog.Change, error) {
	change := catalog.Change{Shape: shape, Operation: operations[m.Kind]}
	before, after, err := m.Tuples()
	if err == nil {
		change.Old, err = fill(&r.before, before, shape)
	}
	if err == nil {
		change.New, err = fill(&r.after, after, shape)
	}
	return change, err
}

// fill returns the values of tuple in buffer, or nil if it is absent.
func fill(buffer *[]catalog.Value, tuple pgoutput.Tuple, shape *catalog.Shape) ([]catalog.Value, error) {
	if tuple.Role == pgoutput.Absent {
		return nil, nil
	}
	if tuple.Len != len(shape.Columns) {
		return nil, fmt.Errorf("%w: a row has %d columns, and its table %d", pgoutput.ErrMalformed, tuple.Len, len(shape.Columns))
	}
	if *buffer == nil || len(*buffer) < tuple.Len {
		*buffer = make([]catalog.Value, tuple.Len)
	}
	row := (*buffer)[:tuple.Len:tuple.Len]
	for i, value := range tuple.Values() {
		if value.Format == pgoutput.Binary {
			return nil, fmt.Errorf("%w: a value is binary, though text was asked for", pgoutput.ErrMalformed)
		}
		row[i] = catalog.Value{Text: value.Data, Unchanged: value.Format == pgoutput.Unchanged}
	}
	return row, nil
}

func errNotDescribed(oid catalog.OID) error {
	return fmt.Errorf("a change came for table %d, which was not described", oid)
}
