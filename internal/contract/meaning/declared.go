package meaning

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// sorts has the types that one expression can read alike, by their logical names and those in pg_type.
var sorts = map[string][]string{
	"number":  {"number", "integer", "int2", "int4", "int8", "numeric", "float4", "float8"},
	"text":    {"string", "text", "varchar", "bpchar", "citext"},
	"moment":  {"date", "timestamp", "timestamptz"},
	"time":    {"time", "timetz"},
	"boolean": {"boolean", "bool"},
	"object":  {"object", "json", "jsonb"},
	"array":   {"array"},
	"uuid":    {"uuid"},
}

// sortOfName returns the sort of a type, or nothing for one that is not known.
func sortOfName(name string) string {
	for sort, names := range sorts {
		if slices.Contains(names, name) {
			return sort
		}
	}
	return ""
}

func sortOfType(physical string) string {
	t, _ := parseType(physical)
	if t.Array {
		return "array"
	}
	return sortOfName(t.Name)
}

func sortOf(c *contract.Column) string {
	return cmp.Or(sortOfType(c.Physical), sortOfName(string(c.Logical)))
}

func typeOf(c *contract.Column) string { return cmp.Or(c.Physical, string(c.Logical)) }

// judgeStructure compares names, types, NULLs and allowed values.
func (m *meeting) judgeStructure() {
	w, r := m.writer.Column, m.reader.Column
	if w.Name != r.Name {
		m.cannotRead("the writer calls it %s", ident.Quote(w.Name))
	}
	switch written, read := sortOf(w), sortOf(r); {
	case strings.EqualFold(typeOf(w), typeOf(r)), written != "" && (written == read || written == sortOfType(r.ReadAs)):
	case written == "" || read == "" || r.ReadAs != "":
		m.doubts = append(m.doubts, fmt.Sprintf("it is written as %s and read as %s, and no example was played",
			cmp.Or(typeOf(w), "any type"), cmp.Or(r.ReadAs, typeOf(r), "any type")))
	default:
		m.cannotRead("it is written as %s, and the reader takes %s", typeOf(w), typeOf(r))
	}
	if r.Required && !w.Required {
		m.cannotRead("the reader requires a value, and the writer may leave it NULL")
	}
	allowed, written := allowedValues(r), allowedValues(w)
	if allowed != nil && written == nil {
		m.say(&m.cell.Readable, Reason{Answer: Unknown, Text: "the reader allows only some values, and the writer does not list its own"})
	}
	var foreign []string
	for _, v := range written {
		if allowed != nil && v.Kind != contract.NullValue && !slices.ContainsFunc(allowed, func(a contract.Value) bool { return sameValue(a, v) }) {
			foreign = append(foreign, spell(v))
		}
	}
	if len(foreign) > 0 {
		m.cannotRead("the writer may store %s, which the reader does not allow", strings.Join(foreign, ", "))
	}
}

// judgePayload holds the keys that the reader requires or maps against those that the writer declares.
func (m *meeting) judgePayload() {
	w, r := m.writer.Column, m.reader.Column
	switch {
	case w == r || len(r.Keys)+len(r.Mapper) == 0:
		return
	case len(w.Keys) == 0:
		if len(r.Keys) > 0 || !slices.EqualFunc(w.Mapper, r.Mapper, sameMapping) {
			m.say(&m.cell.Readable, Reason{Answer: Unknown, Text: "the writer does not declare the payload's keys"})
		}
		return
	}
	m.judgeKeys(nil, w.Keys, r.Keys)
	for _, mapping := range r.Mapper {
		if mapping.SQL == nil && m.lost(mapping.Path, w.Keys, r.Keys) {
			m.cannotRead("the mapper fills %s from the key %s, which the writer's payload lacks", ident.Quote(mapping.Column), strings.Join(mapping.Path, "."))
		}
	}
}

func sameMapping(a, b contract.Mapping) bool {
	return slices.Equal(a.Path, b.Path) && sqlOf(a.SQL) == sqlOf(b.SQL)
}

func keyOf(keys []*contract.Key, name string) *contract.Key {
	if i := slices.IndexFunc(keys, func(k *contract.Key) bool { return k.Name == name }); i >= 0 {
		return keys[i]
	}
	return nil
}

// inside returns the keys of an object, or of the objects in an array.
func inside(k *contract.Key) []*contract.Key {
	switch {
	case k == nil:
		return nil
	case k.Items != nil:
		return inside(k.Items)
	}
	return k.Keys
}

// lost reports whether the writer has dropped or renamed the key at a path. One that
// the reader's version only adds is not lost, nor one in an object that is not described.
func (m *meeting) lost(path []string, written, read []*contract.Key) bool {
	if len(path) == 0 || len(written) == 0 {
		return false
	}
	if w := keyOf(written, path[0]); w != nil {
		return m.lost(path[1:], inside(w), inside(keyOf(read, path[0])))
	}
	if keyOf(read, path[0]) == nil && len(read) > 0 { // neither version declares it
		return false
	}
	return m.newerWriter || slices.ContainsFunc(written, func(w *contract.Key) bool { return keyOf(read, w.Name) == nil })
}

func (m *meeting) judgeKeys(above []string, written, read []*contract.Key) {
	for _, r := range read {
		w, path := keyOf(written, r.Name), append(slices.Clip(above), r.Name)
		name := strings.Join(path, ".")
		switch {
		case w == nil && r.Required:
			m.cannotRead("the reader requires the key %s, which the writer's payload lacks", name)
		case w == nil:
			if m.lost([]string{r.Name}, written, read) && m.namedInSQL(r.Name) {
				m.cannotRead("the reader's SQL names the key %s, which the writer's payload lacks", name)
			}
		case r.Required && !w.Required:
			m.cannotRead("the reader requires the key %s, and the writer may leave it out", name)
		case w.Logical != "" && r.Logical != "" && w.Logical != r.Logical && (w.Logical != contract.Integer || r.Logical != contract.Number):
			m.cannotRead("the key %s is written as %s, and the reader takes %s", name, w.Logical, r.Logical)
		default:
			m.judgeKeys(path, inside(w), inside(r))
		}
	}
}

// namedInSQL reports whether a string in the reader or its mapper is a key, or a path through it.
func (m *meeting) namedInSQL(key string) bool {
	texts := []string{sqlOf(m.reader.Column.Reader)}
	for _, mapping := range m.reader.Column.Mapper {
		texts = append(texts, sqlOf(mapping.SQL))
	}
	for token := range sqlparse.Tokens(strings.Join(texts, "\n")) {
		steps := strings.FieldsFunc(token.Inside(), func(r rune) bool { return strings.ContainsRune(`{},.$[]" `, r) })
		if token.Kind == sqlparse.Literal && (token.Inside() == key || slices.Contains(steps, key)) {
			return true
		}
	}
	return false
}

func sqlOf(sql *contract.SQL) string {
	if sql == nil {
		return ""
	}
	return sql.SQL
}

// declaration is one part of what a column means.
type declaration struct {
	name, value string
	// exact is set where another value is another meaning. Prose and SQL can say the same in other words.
	exact bool
}

func declarations(c *contract.Column) []declaration {
	var scale string
	if c.Scale != nil {
		scale = fmt.Sprint(*c.Scale)
	}
	return []declaration{
		{"unit", c.Unit, true}, {"currency", strings.ToUpper(c.Currency), true}, {"scale", scale, true}, {"lifecycle event", strings.ToLower(c.Event), true},
		{"definition", c.Definition, false}, {"what NULL means", c.NullMeans, false}, {"writer", sqlOf(c.Writer), false},
	}
}

// judgeDeclarations compares unit, currency, scale and lifecycle event.
func (m *meeting) judgeDeclarations() {
	written := declarations(m.writer.Column)
	for i, read := range declarations(m.reader.Column) {
		if w := written[i].value; read.exact && w != "" && read.value != "" && w != read.value {
			m.say(&m.cell.Meaning, Reason{Answer: No, Text: fmt.Sprintf("the writer's %s is %s, and the reader's is %s", read.name, w, read.value)})
		}
	}
}

// differingParts names what the two versions declare in other words, or only one of them does.
func (m *meeting) differingParts() (parts []string) {
	written := declarations(m.writer.Column)
	for i, read := range declarations(m.reader.Column) {
		if !slices.Equal(strings.Fields(written[i].value), strings.Fields(read.value)) {
			parts = append(parts, read.name)
		}
	}
	return parts
}
