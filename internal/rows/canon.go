package rows

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/values"
)

// The two sides of anything, in the order of these indexes.
const (
	publisher = iota
	subscriber
)

// both is something for each side.
type both[T any] [2]T

func each[T, U any](in both[T], f func(T) U) both[U] {
	return both[U]{f(in[publisher]), f(in[subscriber])}
}

func wrap(exprs both[string], format string) both[string] {
	return each(exprs, func(e string) string { return fmt.Sprintf(format, e) })
}

var (
	integers = []string{"int2", "int4", "int8"}
	numbers  = []string{"int2", "int4", "int8", "numeric", "float4", "float8"}
	strs     = []string{"text", "varchar"}
	moments  = []string{"date", "timestamp", "timestamptz"}
	// direct types hash alike on every server, and differently where they differ.
	// numeric does not: its hash ignores the sign.
	direct = []string{"bool", "uuid", "date", "time", "timestamp", "timestamptz", "float4", "float8", "bytea"}
)

// output is a value as its type writes it, which a cast to text is not always.
const output = "CASE WHEN num_nulls(%[1]s) = 0 THEN concat(%[1]s) END"

// canon turns each side's value into a form that hashes alike exactly where
// the two mean the same, though their types may differ.
type canon struct{ snaps both[*catalog.Snapshot] }

func (c canon) sets(types both[*catalog.TypeRef]) both[values.Set] {
	return both[values.Set]{values.Of(c.snaps[publisher], types[publisher]), values.Of(c.snaps[subscriber], types[subscriber])}
}

func builtIn(ref *catalog.TypeRef) string {
	if ref.Name.Schema != "pg_catalog" {
		return ""
	}
	return ref.Name.Name
}

func among(names both[string], family []string) bool {
	return slices.Contains(family, names[publisher]) && slices.Contains(family, names[subscriber])
}

func (c canon) of(exprs both[string], types both[*catalog.TypeRef]) both[string] {
	sets := c.sets(types)
	bases := each(sets, values.Set.Base)
	names := each(bases, builtIn)
	kinds := both[*catalog.Type]{c.snaps[publisher].Type(bases[publisher].Name), c.snaps[subscriber].Type(bases[subscriber].Name)}
	switch {
	case among(names, integers):
		return wrap(exprs, "%s::int8")
	case names[publisher] == names[subscriber] && slices.Contains(direct, names[publisher]):
		return wrap(exprs, "%s::"+names[publisher])
	case among(names, []string{"numeric"}):
		return c.text(wrap(exprs, "trim_scale(%s)::text"))
	case among(names, numbers):
		return c.text(wrap(exprs, "trim_scale(%s::text::numeric)::text"))
	case among(names, strs), among(names, []string{"bpchar"}):
		return c.text(wrap(exprs, "%s::text"))
	case among(names, moments) && names[publisher] != "timestamptz":
		return wrap(exprs, "%s::timestamptz")
	case kinds[publisher].Kind == catalog.CompositeType && sameFields(kinds):
		return c.composite(exprs, kinds)
	}
	written := wrap(exprs, output)
	if *bases[publisher] == *bases[subscriber] || names[subscriber] == "" || slices.Contains(strs, names[subscriber]) {
		return c.text(written)
	}
	// Where nothing is lost, the publisher can spell a value as the subscriber does.
	switch outcome := values.Carry(sets[publisher], sets[subscriber], values.Wire{}).Outcome; {
	case outcome == values.Changed:
	case outcome != values.Kept && bases[subscriber].Mod >= 0 && kinds[subscriber].Kind == catalog.BaseType:
		// A length or a scale would cut the publisher's value to fit, and so hide the loss.
		exprs[publisher] = "(" + written[publisher] + ")::" + bases[subscriber].Name.String()
		return c.of(exprs, both[*catalog.TypeRef]{bases[subscriber], bases[subscriber]})
	default:
		written[publisher] = fmt.Sprintf(output, "("+written[publisher]+")::"+bases[subscriber].SQL)
	}
	return c.text(written)
}

// quick returns fields that hash as well as a column's canonical form and sooner, if there are any.
func (c canon) quick(expr string, types both[*catalog.TypeRef]) string {
	if !among(each(each(c.sets(types), values.Set.Base), builtIn), []string{"numeric"}) {
		return ""
	}
	return fmt.Sprintf("%[1]s::numeric, CASE WHEN %[1]s < 0 THEN 1 WHEN %[1]s = 'NaN' THEN 2 END", expr)
}

// text makes strings compare by their characters, whatever the collation and encoding.
func (c canon) text(exprs both[string]) both[string] {
	if c.snaps[publisher].Server.Encoding != c.snaps[subscriber].Server.Encoding {
		return wrap(exprs, "convert_to(%s, 'UTF8')")
	}
	return wrap(exprs, `(%s) COLLATE "C"`)
}

func sameFields(types both[*catalog.Type]) bool {
	names := each(types, func(t *catalog.Type) []string {
		var names []string
		for _, f := range t.Fields {
			names = append(names, f.Name)
		}
		return slices.Sorted(slices.Values(names))
	})
	return len(names[publisher]) > 0 && slices.Equal(names[publisher], names[subscriber])
}

// composite goes by field name, where replication goes by position.
func (c canon) composite(exprs both[string], types both[*catalog.Type]) both[string] {
	var fields both[[]string]
	for _, f := range types[publisher].Fields {
		inner := each(exprs, func(e string) string { return "(" + e + ")." + ident.Quote(f.Name) })
		for side, e := range c.of(inner, both[*catalog.TypeRef]{f.Type, fieldType(types[subscriber], f.Name)}) {
			fields[side] = append(fields[side], e)
		}
	}
	for side := range exprs {
		exprs[side] = fmt.Sprintf(`(CASE WHEN num_nulls(%s) = 0 THEN ROW(%s)::text END) COLLATE "C"`, exprs[side], strings.Join(fields[side], ", "))
	}
	return exprs
}

// sortsAlike reports whether a key column can be cut into the same ranges on both sides.
func (c canon) sortsAlike(types both[*catalog.TypeRef]) bool {
	names := each(each(c.sets(types), values.Set.Base), builtIn)
	if among(names, strs) {
		servers := each(c.snaps, func(s *catalog.Snapshot) catalog.Server { return s.Server })
		return types[publisher].Collation == types[subscriber].Collation && servers[publisher].Encoding == servers[subscriber].Encoding &&
			servers[publisher].Collation == servers[subscriber].Collation
	}
	return among(names, integers) || names[publisher] == names[subscriber] && (names[publisher] == "numeric" || slices.Contains(direct, names[publisher]))
}

// sharedType names a type that holds both sides' values of a key column, and that
// each can compare with its own. It is empty if there is none.
func (c canon) sharedType(types both[*catalog.TypeRef]) string {
	names := each(each(c.sets(types), values.Set.Base), builtIn)
	switch {
	case among(names, integers):
		return "int8"
	case among(names, strs) && c.snaps[publisher].Server.Encoding == c.snaps[subscriber].Server.Encoding:
		return "text"
	case names[publisher] == names[subscriber] && (slices.Contains([]string{"numeric", "bpchar", "inet"}, names[publisher]) || slices.Contains(direct, names[publisher])):
		return names[publisher]
	}
	return ""
}

// spelled is a publisher's value as text for the subscriber's type to read. The
// fields of a composite go by name.
func (c canon) spelled(expr string, types both[*catalog.TypeRef]) string {
	bases := each(c.sets(types), values.Set.Base)
	kinds := both[*catalog.Type]{c.snaps[publisher].Type(bases[publisher].Name), c.snaps[subscriber].Type(bases[subscriber].Name)}
	if !sameFields(kinds) {
		return fmt.Sprintf(output, expr)
	}
	var fields []string
	for _, f := range kinds[subscriber].Fields {
		fields = append(fields, c.spelled("("+expr+")."+ident.Quote(f.Name), both[*catalog.TypeRef]{fieldType(kinds[publisher], f.Name), f.Type}))
	}
	return fmt.Sprintf("CASE WHEN num_nulls(%s) = 0 THEN ROW(%s)::text END", expr, strings.Join(fields, ", "))
}

func fieldType(t *catalog.Type, name string) *catalog.TypeRef {
	return t.Fields[slices.IndexFunc(t.Fields, func(f catalog.Field) bool { return f.Name == name })].Type
}
