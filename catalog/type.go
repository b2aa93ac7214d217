package catalog

// TypeKind says how a type is built.
type TypeKind string

// The kinds of type.
const (
	BaseType       TypeKind = "base"
	DomainType     TypeKind = "domain"
	EnumType       TypeKind = "enum"
	CompositeType  TypeKind = "composite"
	ArrayType      TypeKind = "array"
	RangeType      TypeKind = "range"
	MultirangeType TypeKind = "multirange"
)

// TypeRef is a type as a column, field or domain uses it.
type TypeRef struct {
	// Name is the name in pg_type, such as pg_catalog.varchar.
	Name Name `json:"name"`
	// Mod is the typmod, or -1. An array's applies to its elements.
	Mod int32 `json:"mod"`
	// SQL is the type as DDL spells it, such as character varying(10).
	SQL string `json:"sql"`
	// Collation is set where it is not the type's own.
	Collation Name `json:"collation,omitzero"`
}

// Type is a data type.
type Type struct {
	Name Name     `json:"name"`
	OID  OID      `json:"oid,omitempty"`
	Kind TypeKind `json:"kind"`
	// Extension names the extension that brought the type, if one did.
	Extension string `json:"extension,omitempty"`
	Comment   string `json:"comment,omitempty"`

	// Of is a domain's base type, an array's element, a range's subtype or a
	// multirange's range.
	Of *TypeRef `json:"of,omitempty"`
	// NotNull, Default and Checks belong to a domain.
	NotNull bool    `json:"not_null,omitempty"`
	Default *Expr   `json:"default,omitempty"`
	Checks  []Check `json:"checks,omitempty"`
	// Labels are an enum's, in their sort order.
	Labels []Label `json:"labels,omitempty"`
	// Fields are a composite's, in their order.
	Fields []Field `json:"fields,omitempty"`
	// RowOfTable marks the composite that a table or view brings with it.
	RowOfTable bool `json:"row_of_table,omitempty"`

	// Size is the length of a value in bytes, or -1 where it varies.
	Size int16 `json:"size"`
	// TextOnly types have no binary send or receive function.
	TextOnly bool `json:"text_only,omitempty"`
	// NoEquality marks a base type with no default btree or hash operator class.
	NoEquality bool `json:"no_equality,omitempty"`
}

// Label is one value of an enum.
type Label struct {
	Text string `json:"text"`
	OID  OID    `json:"oid,omitempty"`
}

// Field is one attribute of a composite type.
type Field struct {
	Name string   `json:"name"`
	Type *TypeRef `json:"type"`
}

// Signature names a function with its argument types: public.slug(text).
type Signature string

// Function is a function that is not built in.
type Function struct {
	Signature Signature `json:"signature"`
	Language  string    `json:"language"`
	Extension string    `json:"extension,omitempty"`
	// Body is a hash of the definition. The text is left out, as it can hold secrets.
	Body string `json:"body"`
	// Unqualified lists the functions, tables and types that its body, or that of
	// a function it calls, seems to find through the caller's search_path.
	Unqualified []string `json:"unqualified,omitempty"`
	// DeniedTo lists the owners of subscriptions and of subscribed tables that may
	// not execute it.
	DeniedTo []string `json:"denied_to,omitempty"`
}
