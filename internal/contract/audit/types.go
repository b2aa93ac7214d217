package audit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// builtIn gives PostgreSQL's own types their logical type. The rest of them are strings.
var builtIn = byName(map[contract.Logical]string{
	contract.Integer:   "int2 int4 int8 oid",
	contract.Number:    "numeric float4 float8 money",
	contract.Boolean:   "bool",
	contract.Date:      "date",
	contract.Timestamp: "timestamp timestamptz",
	contract.Time:      "time timetz",
	contract.Object:    "json jsonb hstore",
	contract.String: "text varchar bpchar char name citext uuid bytea xml interval inet cidr macaddr macaddr8 bit varbit tsvector tsquery " +
		"point line lseg box path polygon circle pg_lsn int4range int8range numrange daterange tsrange tstzrange",
})

// foreign has the types of other databases, which stand for a logical type.
var foreign = byName(map[contract.Logical]string{
	contract.Integer:   "tinyint mediumint long short byteint int16 int32 int64",
	contract.Number:    "number double float32 float64 bignumeric smallmoney",
	contract.Timestamp: "datetime datetime2 datetimeoffset smalldatetime timestamp_ntz timestamp_ltz timestamp_tz",
	contract.Object:    "object struct record map variant super",
	contract.Array:     "array list",
	contract.String:    "string varchar2 nvarchar nvarchar2 ntext clob tinytext mediumtext longtext uniqueidentifier binary varbinary blob bytes",
})

var serials = map[string]string{"smallserial": "int2", "serial2": "int2", "serial": "int4", "serial4": "int4", "bigserial": "int8", "serial8": "int8"}

func byName(names map[contract.Logical]string) map[string]contract.Logical {
	types := map[string]contract.Logical{}
	for logical, list := range names {
		for name := range strings.FieldsSeq(list) {
			types[name] = logical
		}
	}
	return types
}

// parseType reads a type in any spelling.
func parseType(text string) (sqlparse.Type, bool) {
	cast := func(text string) (sqlparse.Type, bool) {
		n, err := sqlparse.Expr("NULL::" + text)
		if err != nil || n.Op != sqlparse.Cast || n.Args[0].Op != sqlparse.Null {
			return sqlparse.Type{}, false
		}
		return n.Type, true
	}
	t, ok := cast(text)
	switch {
	case t.Name == "text" && !t.Array:
		// The parser calls varchar text, but not in an array.
		array, _ := cast(text + "[]")
		t.Name = cmp.Or(array.Name, t.Name)
	case t.Schema != "":
	case t.Name == "numeric" && len(t.Mods) == 1:
		t.Mods = append(t.Mods, 0)
	case strings.HasPrefix(t.Name, "time") && slices.Equal(t.Mods, []int{6}):
		t.Mods = nil
	case strings.HasPrefix(t.Name, "_") && builtIn[t.Name[1:]] != "":
		t.Name, t.Array = t.Name[1:], true
	}
	t.Name = cmp.Or(serials[t.Name], t.Name)
	return t, ok
}

// typeSQL writes a type so that nothing else can be in the text.
func typeSQL(t sqlparse.Type) string {
	sql := ident.Join(t.Schema, t.Name)
	if t.Mods != nil {
		mods := make([]string, len(t.Mods))
		for i, mod := range t.Mods {
			mods[i] = strconv.Itoa(mod)
		}
		sql += "(" + strings.Join(mods, ",") + ")"
	}
	if t.Array {
		sql += "[]"
	}
	return sql
}

// sqlType is a column's type.
type sqlType struct {
	// Type is the base type, and domains are those over it, outermost first.
	sqlparse.Type
	domains   []sqlparse.Type
	composite bool
}

func typeOf(snap *catalog.Snapshot, ref *catalog.TypeRef) sqlType {
	var t sqlType
	for {
		array := t.Array
		t.Type, _ = parseType(ref.SQL)
		t.Array = t.Array || array
		own := snap.Type(catalog.Name{Schema: t.Schema, Name: t.Name})
		if own == nil || own.Kind != catalog.DomainType {
			t.composite = own != nil && own.Kind == catalog.CompositeType
			return t
		}
		t.domains, ref = append(t.domains, t.Type), own.Of
	}
}

func (t sqlType) isOneOf(names ...string) bool { return !t.Array && slices.Contains(names, t.Name) }
func (t sqlType) isText() bool                 { return t.isOneOf("text", "varchar", "bpchar", "citext") }
func (t sqlType) isJSON() bool                 { return t.isOneOf("json", "jsonb") }
func (t sqlType) isNumber() bool {
	return t.logical() == contract.Integer || t.logical() == contract.Number
}

func (t sqlType) isMoment() bool {
	return slices.Contains([]contract.Logical{contract.Date, contract.Timestamp, contract.Time}, t.logical())
}

func (t sqlType) logical() contract.Logical {
	switch {
	case t.Array:
		return contract.Array
	case t.composite:
		return contract.Object
	case t.Name == "numeric" && len(t.Mods) == 2 && t.Mods[1] <= 0:
		return contract.Integer
	}
	return cmp.Or(builtIn[t.Name], contract.String)
}

// is reports whether the type, or one of its domains, is the wanted one. A length or precision that is left out is free.
func (t sqlType) is(want sqlparse.Type) bool {
	return slices.ContainsFunc(append([]sqlparse.Type{t.Type}, t.domains...), func(have sqlparse.Type) bool {
		if want.Name == "text" && have.Name == "varchar" && have.Mods == nil || want.Name == "varchar" && have.Name == "text" {
			have.Name = want.Name
		}
		if want.Mods == nil {
			have.Name, _, _ = strings.Cut(have.Name, " ") // the parser puts modifiers that are no numbers there
			have.Mods = nil
		}
		return have.Name == want.Name && have.Array == want.Array && slices.Equal(have.Mods, want.Mods) && (want.Schema == "" || have.Schema == want.Schema)
	})
}

// holds reports whether the type is fit for a logical one. Text is fit for most, and its values then decide.
func (t sqlType) holds(want contract.Logical) bool {
	switch have := t.logical(); want {
	case "", have:
		return true
	case contract.Number:
		return t.isNumber() || t.isText()
	case contract.Date: // version 3.0 of the standard has no other type for a moment
		return t.isMoment() || t.isText()
	case contract.Array, contract.String:
		return t.isJSON() || t.isText()
	}
	return t.isText()
}
