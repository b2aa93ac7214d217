package contract

import (
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/schemalag/schemalag/catalog"
)

func (r *reader) exampleList(e entry, table catalog.Name, c *Column) []Example {
	var examples []Example
	for _, item := range r.list(e) {
		f := r.fields(item, exampleKeys)
		if !item.given() || f["input"].isTodo() {
			continue
		}
		if r.examples++; r.examples == maxExamples+1 {
			r.fail(item.Place, "the file has more than %d examples; split it", maxExamples)
		}
		example := Example{Place: item.Place, Name: r.text(f["name"]), Input: r.input(f["input"], table, c), Stored: r.stored(f["stored"], table, c)}
		// In small letters, todo may well be a decision.
		if expect := f["expect"]; expect.exists() && !strings.HasPrefix(expect.node.Value, "TODO") {
			example.Expect = r.value(expect)
		}
		examples = append(examples, example)
	}
	return examples
}

// input takes a bare value for the one name that the writer has, and spells names as the writer does.
func (r *reader) input(e entry, table catalog.Name, c *Column) []Field {
	if e.given() && !e.is(yaml.MappingNode) && c.Writer != nil && len(c.Writer.Columns) == 1 {
		return []Field{{c.Writer.Columns[0], r.value(e)}}
	}
	var fields []Field
	for _, child := range r.entries(e) {
		name := r.columnName(table, child.key)
		for _, spelling := range spellings(child.key) {
			if c.Writer != nil && slices.Contains(c.Writer.Columns, spelling) {
				name = spelling
				break
			}
		}
		fields = append(fields, Field{name, r.value(child)})
	}
	return fields
}

// stored takes a bare value for the column's own. So it does a mapping
// that does not name the column, if the column holds JSON.
func (r *reader) stored(e entry, table catalog.Name, c *Column) []Field {
	if !e.exists() {
		return nil
	}
	bare := []Field{{c.Name, r.value(e)}}
	if !e.is(yaml.MappingNode) {
		return bare
	}
	var fields []Field
	named := false
	for _, child := range r.entries(e) {
		name := r.columnName(table, child.key)
		fields, named = append(fields, Field{name, r.value(child)}), named || name == c.Name
	}
	if !named && c.holdsJSON() {
		return bare
	}
	return fields
}

func (c *Column) holdsJSON() bool {
	return c.Logical == Object || len(c.Keys) > 0 || strings.HasPrefix(strings.ToLower(c.Physical), "json")
}

func (r *reader) mapper(e entry, table catalog.Name) []Mapping {
	var mapper []Mapping
	for _, item := range r.list(e) {
		f := r.fields(item, mappingKeys)
		if !f["column"].exists() || f["key"].exists() == f["sql"].exists() {
			r.fail(item.Place, "mapper: each entry has a column, and either a key or sql")
			continue
		}
		m := Mapping{Place: item.Place, SQL: r.sql(f["sql"], r.word(f["sql"]))}
		m.Table, m.Column = r.qualifiedColumn(f["column"], table)
		if key := f["key"]; key.is(yaml.SequenceNode) {
			for _, step := range r.list(key) {
				m.Path = append(m.Path, r.word(step))
			}
		} else if path := r.word(key); path != "" {
			m.Path = strings.Split(path, ".")
		}
		if len(m.Path) == 0 && r.word(f["sql"]) == "" {
			r.fail(item.Place, "mapper: the entry's key or sql is empty")
		}
		mapper = append(mapper, m)
	}
	return mapper
}

func (r *reader) values(e entry) []Value {
	var values []Value
	for _, item := range r.list(e) {
		values = append(values, r.value(item))
	}
	return values
}

func (r *reader) value(e entry) Value {
	if !e.is(yaml.ScalarNode) {
		return Value{JSONValue, r.json(e)}
	}
	text := e.node.Value
	switch e.node.ShortTag() {
	case "!!null":
		return Value{Kind: NullValue}
	case "!!bool":
		return Value{BoolValue, strings.ToLower(text)}
	case "!!int", "!!float":
		if number := plainNumber(text); number != "" {
			return Value{NumberValue, number}
		}
		if special, ok := specialNumbers[strings.ToLower(text)]; ok {
			text = special
		}
	}
	return Value{TextValue, text}
}

var (
	specialNumbers = map[string]string{".inf": "Infinity", "+.inf": "Infinity", "-.inf": "-Infinity", ".nan": "NaN"}
	decimalNumber  = regexp.MustCompile(`^(?:\+|(-))?(0|[1-9]\d*)?(?:(\.\d+)|\.)?([eE][-+]?\d{1,4})?$`)
)

// plainNumber writes a number so that both PostgreSQL and JSON read it. It returns ""
// for anything else, and for a code such as 007, which keeps its zeros as text.
func plainNumber(text string) string {
	text = strings.ReplaceAll(text, "_", "")
	if m := decimalNumber.FindStringSubmatch(text); m != nil && m[2] != "" {
		return strings.Join(m[1:], "")
	} else if m != nil && m[3] != "" {
		return m[1] + "0" + m[3] + m[4]
	}
	if strings.ContainsAny(text, "xob") {
		if n, ok := new(big.Int).SetString(text, 0); ok {
			return n.String()
		}
	}
	return ""
}

// json keeps the order of keys and the digits of numbers.
func (r *reader) json(e entry) string {
	var parts []string
	switch {
	case e.is(yaml.SequenceNode):
		for _, item := range r.list(e) {
			parts = append(parts, r.json(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case e.is(yaml.MappingNode):
		for _, child := range r.entries(e) {
			parts = append(parts, jsonString(child.key)+": "+r.json(child))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	switch v := r.value(e); v.Kind {
	case NullValue:
		return "null"
	case TextValue:
		return jsonString(v.Text)
	default:
		return v.Text
	}
}

func jsonString(text string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(b.String(), "\n")
}
