package contract

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/schemalag/schemalag/internal/spelling"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// maxScale bounds the decimal places that a number is shifted by, either way.
const maxScale = 38

func (r *reader) column(e entry, f map[string]entry, t *Table) *Column {
	custom := r.custom(f["customProperties"], columnKeys.custom)
	c := &Column{
		Place: e.Place, Name: r.columnName(t.Name, r.word(r.physicalName(e, f, "column"))), Logical: r.logical(f["logicalType"]),
		Required: r.flag(f["required"]), Unique: r.flag(f["unique"]),
		Definition: r.text(f["description"]), Unit: r.text(custom["unit"]), Currency: r.text(custom["currency"]),
		Scale: r.whole(custom["scale"], -maxScale, maxScale), Event: r.text(custom["lifecycleEvent"]),
		NullMeans: r.text(custom["nullMeans"]), Owner: r.owner(custom, t.Owner),
		Writer: r.sql(custom["writer"], r.text(custom["writer"])), Reader: r.sql(custom["reader"], r.text(custom["reader"])),
		ReadAs: r.typeName(custom["readAs"], r.text(custom["readAs"])),
		stated: map[string]Place{},
	}
	for name, property := range custom {
		c.stated[name] = property.Place
	}
	if critical := f["criticalDataElement"]; r.flag(critical) {
		c.stated[critical.key] = critical.Place
	}
	r.physicalType(f["physicalType"], c)
	if view := custom["readerView"]; view.given() {
		c.ReaderView = &View{Place: view.Place}
		if c.ReaderView.Name, c.ReaderView.Column = r.qualifiedColumn(view, t.Name); c.ReaderView.Name.Name == "" {
			r.fail(view.Place, "readerView: name the view and its column, as in reports.payments.needs_review")
		} else if c.Reader != nil {
			r.fail(view.Place, "the column has a reader on line %d already; keep one of the two", c.Reader.Line)
		}
	}

	options := r.fields(f["logicalTypeOptions"], optionKeys)
	c.Rules = slices.Concat(c.Rules, r.enum(f["enum"]), r.optionRules(options))
	for _, item := range r.list(f["quality"]) {
		if rule := r.rule(item, t.Name, c); rule.Metric == RowCount {
			t.Rules = append(t.Rules, rule)
		} else {
			c.Rules = append(c.Rules, rule)
		}
	}
	c.Keys = r.keys(f["properties"], options["required"], c)
	if items := r.items(f["items"], c); items != nil && len(items.Keys) > 0 {
		c.Rules = append(c.Rules, foreign(items.Place, "the keys of the elements of a column that is an array"))
	}
	c.Examples, c.Mapper = r.exampleList(custom["examples"], t.Name, c), r.mapper(custom["mapper"], t.Name)
	return c
}

var logicalTypes = []Logical{String, Date, Timestamp, Time, Number, Integer, Object, Array, Boolean}

func (r *reader) logical(e entry) Logical {
	word := r.text(e)
	if spelling.Fold(word) == "map" {
		return Object
	}
	logical := among(word, logicalTypes)
	if logical == "" && word != "" {
		r.fail(e.Place, "unknown logicalType %.60q; %s", word, spelling.Suggest(word, logicalTypes))
	}
	return logical
}

var (
	// lengthInBrackets is how tools that read JDBC write varchar(10).
	lengthInBrackets = regexp.MustCompile(`(?i)^(varchar|bpchar|char)\[(\d+)\]$`)
	// foreignType is the look of other systems' types, such as MAP<STRING, INT>, and of information_schema's USER-DEFINED.
	foreignType = regexp.MustCompile(`^([\w <>(),:]+|(?i:user-defined))$`)
)

func (r *reader) physicalType(e entry, c *Column) {
	text := lengthInBrackets.ReplaceAllString(r.text(e), "$1($2)")
	if foreignType.MatchString(text) && !sqlparse.IsTypeName(text) {
		c.Rules = append(c.Rules, foreign(e.Place, "a physicalType that is not PostgreSQL's"))
		return
	}
	c.Physical = r.typeName(e, text)
}

func (r *reader) typeName(e entry, text string) string {
	if text != "" && !sqlparse.IsTypeName(text) {
		r.fail(e.Place, "%s: %.60q is not the name of a type, such as bigint or numeric(12,2)", e.key, text)
	}
	return text
}

// keys reads the properties of an object in the column c. required lists more of them, by name.
func (r *reader) keys(properties, required entry, c *Column) []*Key {
	var keys []*Key
	byName := map[string]*Key{}
	for _, item := range r.list(properties) {
		f := r.fields(item, columnKeys)
		key := r.key(item, f, c)
		if key.Name = r.word(r.physicalName(item, f, "key")); key.Name != "" && byName[key.Name] != nil {
			r.fail(key.Place, "the key %q is already listed on line %d", key.Name, byName[key.Name].Line)
		}
		keys, byName[key.Name] = append(keys, key), key
	}
	for _, item := range r.list(required) {
		name := r.word(item)
		if byName[name] == nil {
			byName[name] = &Key{Place: item.Place, Name: name}
			keys = append(keys, byName[name])
		}
		byName[name].Required = true
	}
	return keys
}

func (r *reader) key(e entry, f map[string]entry, c *Column) *Key {
	options := r.fields(f["logicalTypeOptions"], optionKeys)
	r.custom(f["customProperties"], nil)
	if f["quality"].given() || f["enum"].given() || len(r.optionRules(options)) > 0 {
		c.Rules = append(c.Rules, foreign(e.Place, "a rule for a value inside the column"))
	}
	key := &Key{
		Place: e.Place, Logical: r.logical(f["logicalType"]), Required: r.flag(f["required"]),
		Keys: r.keys(f["properties"], options["required"], c), Items: r.items(f["items"], c),
	}
	if len(key.Keys) > 0 {
		key.Logical = cmp.Or(key.Logical, Object)
	}
	return key
}

func (r *reader) items(e entry, c *Column) *Key {
	if !e.given() {
		return nil
	}
	return r.key(e, r.fields(e, columnKeys), c)
}
