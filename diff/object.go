package diff

import (
	"cmp"
	"fmt"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

// Object is what a finding or a step is about: a column, a table or type, or,
// with no schema, something like a subscription. Its parts are unquoted. Where
// the two sides disagree, a finding has the publisher's name.
type Object struct {
	Schema string
	Name   string
	Column string
}

func tableObject(table catalog.Name) Object { return Object{Schema: table.Schema, Name: table.Name} }

func columnObject(table catalog.Name, column string) Object {
	return Object{table.Schema, table.Name, column}
}

// Table returns the table that the object is or lies in. It is zero for an
// object with no schema.
func (o Object) Table() catalog.Name {
	if o.Schema == "" {
		return catalog.Name{}
	}
	return catalog.Name{Schema: o.Schema, Name: o.Name}
}

// String returns the dotted name, each part as quote_ident writes it.
func (o Object) String() string { return ident.Join(o.Schema, o.Name, o.Column) }

// MarshalText writes the object as [Object.String] does.
func (o Object) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText reads a name of up to three parts, as SQL would.
func (o *Object) UnmarshalText(text []byte) error {
	if *o = (Object{}); len(text) == 0 {
		return nil
	}
	parts, err := ident.Split(string(text))
	switch {
	case err != nil:
		return err
	case len(parts) > 3:
		return fmt.Errorf("%q has more parts than schema.table.column", text)
	case len(parts) == 1:
		o.Name = parts[0]
	default:
		parts = append(parts, "")
		*o = Object{parts[0], parts[1], parts[2]}
	}
	return nil
}

func (o Object) compare(other Object) int {
	return cmp.Or(cmp.Compare(o.Schema, other.Schema), cmp.Compare(o.Name, other.Name), cmp.Compare(o.Column, other.Column))
}
