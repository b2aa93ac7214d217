package backlog

import (
	"context"
	"encoding/json"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

// Record is one change with its values, which are private.
type Record struct {
	Kind string `json:"kind"`
	// LSN is its transaction's, and Number its place there, from 1.
	LSN       catalog.LSN       `json:"lsn"`
	Number    int               `json:"number"`
	Table     Value             `json:"table"`
	Operation catalog.Operation `json:"operation"`
	// Old has the key's columns only: the publisher sends no others.
	Old []Cell `json:"old,omitempty"`
	New []Cell `json:"new,omitempty"`
	// Faults are places, from 0, in its transaction's reasons.
	Faults []int `json:"faults,omitempty"`
}

// Cell is one column of a row.
type Cell struct {
	Name Value `json:"name"`
	// Type is empty if the publisher no longer has it.
	Type  string `json:"type"`
	Key   bool   `json:"key,omitempty"`
	Value Value  `json:"value"`
}

// Value is in JSON a string, null, {"unchanged": true}, or {"base64": "…"} for
// bytes that are not UTF-8.
type Value catalog.Value

type specialValue struct {
	Unchanged bool   `json:"unchanged,omitempty"`
	Base64    []byte `json:"base64,omitempty"`
}

// MarshalJSON loses no byte.
func (v Value) MarshalJSON() ([]byte, error) {
	switch {
	case v.Unchanged || !utf8.Valid(v.Text):
		return json.Marshal(specialValue{v.Unchanged, v.Text})
	case v.Text == nil:
		return []byte("null"), nil
	}
	return json.Marshal(string(v.Text))
}

// UnmarshalJSON reads what MarshalJSON writes.
func (v *Value) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		var text string
		err := json.Unmarshal(data, &text)
		*v = Value{Text: append([]byte{}, text...)}
		return err
	}
	var special specialValue
	err := json.Unmarshal(data, &special)
	*v = Value{Text: special.Base64, Unchanged: special.Unchanged}
	return err
}

// String returns the value for a person: as an SQL literal, cut if it is long.
func (v Value) String() string {
	const longest = 200
	switch {
	case v.Unchanged:
		return "(unchanged)"
	case v.Text == nil:
		return "NULL"
	case len(v.Text) <= longest:
		return ident.Literal(string(v.Text))
	}
	end := longest
	for end > longest-utf8.UTFMax && !utf8.RuneStart(v.Text[end]) {
		end--
	}
	return ident.Literal(string(v.Text[:end])) + "…"
}

// recorder makes records of changes.
type recorder struct {
	publisher *pgx.Conn
	types     map[typeUse]string
}

type typeUse struct {
	oid catalog.OID
	mod int32
}

// record returns one that is valid as long as the change is.
func (r *recorder) record(ctx context.Context, tx *Transaction, change catalog.Change) (Record, error) {
	record := Record{
		Kind: "change", LSN: tx.LSN, Number: tx.Changes, Table: Value{Text: []byte(change.Shape.Table.String())}, Operation: change.Operation,
	}
	for i, column := range change.Shape.Columns {
		use := typeUse{column.Type, column.Typmod}
		if _, known := r.types[use]; !known {
			var err error
			if r.types[use], err = catalog.TypeSQL(ctx, r.publisher, use.oid, use.mod); err != nil {
				return record, err
			}
		}
		cell := Cell{Name: Value{Text: []byte(column.Name)}, Type: r.types[use], Key: column.Key}
		if change.Old != nil && column.Key {
			cell.Value = Value(change.Old[i])
			record.Old = append(record.Old, cell)
		}
		if change.New != nil {
			cell.Value = Value(change.New[i])
			record.New = append(record.New, cell)
		}
	}
	return record, nil
}
