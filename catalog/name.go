package catalog

import (
	"fmt"
	"strings"

	"github.com/schemalag/schemalag/internal/ident"
)

// OID is PostgreSQL's object identifier. It survives a rename, and means
// nothing in another database.
type OID uint32

// Name is a schema-qualified name. Its parts are unquoted.
type Name struct {
	Schema string
	Name   string
}

// String returns the name as SQL, each part as quote_ident writes it.
func (n Name) String() string { return ident.Join(n.Schema, n.Name) }

// IsZero reports whether the name is absent.
func (n Name) IsZero() bool { return n == Name{} }

// Compare orders names by schema, then by name.
func (n Name) Compare(other Name) int {
	if n.Schema != other.Schema {
		return strings.Compare(n.Schema, other.Schema)
	}
	return strings.Compare(n.Name, other.Name)
}

// MarshalText writes the name as [Name.String] does.
func (n Name) MarshalText() ([]byte, error) { return []byte(n.String()), nil }

// UnmarshalText reads what [Name.MarshalText] wrote.
func (n *Name) UnmarshalText(text []byte) error {
	parts, err := ident.Split(string(text))
	if err != nil {
		return err
	}
	if len(parts) != 2 {
		return fmt.Errorf("%q is not of the form schema.name", text)
	}
	*n = Name{parts[0], parts[1]}
	return nil
}
