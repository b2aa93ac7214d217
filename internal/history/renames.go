package history

import (
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

// renames says what old names are called now. A name that is not listed has
// stayed, and a table or type that is gone has the zero name.
type renames struct {
	newSchemas map[string]string
	newTables  map[catalog.Name]catalog.Name
	newTypes   map[catalog.Name]catalog.Name
	// newColumns and stirred go by the old name of a table and a type. A stirred
	// type is spelled otherwise now, or a value of it is.
	newColumns map[catalog.Name]map[string]string
	stirred    map[catalog.Name]bool
	// swaps has every renamed word but columns, which belong to their table.
	swaps swaps
}

// follow pairs the objects that others refer to, and collects their renames.
func (c *comparison) follow() {
	c.renames = renames{
		map[string]string{}, map[catalog.Name]catalog.Name{}, map[catalog.Name]catalog.Name{},
		map[catalog.Name]map[string]string{}, map[catalog.Name]bool{}, swaps{},
	}
	c.tables = match(c.before.Tables, c.after.Tables, func(t *catalog.Table, _ bool) string { return c.key(int64(t.OID), t.Name.String()) })
	c.types = match(c.before.Types, c.after.Types, func(t *catalog.Type, _ bool) string { return c.key(int64(t.OID), t.Name.String()) })
	for _, p := range c.tables {
		c.followTable(p)
	}
	for _, p := range c.types {
		c.followType(p)
	}
	c.followFunctions()
	c.followSchemas()
}

func (c *comparison) followTable(p pair[*catalog.Table]) {
	if p.now == nil {
		c.newTables[p.old.Name] = catalog.Name{}
	}
	if !p.both() {
		return
	}
	if p.old.Name != p.now.Name {
		c.newTables[p.old.Name] = p.now.Name
		c.swaps.addName(p.old.Name, p.now.Name)
	}
	for _, column := range c.matchColumns(p) {
		if column.both() && column.old.Name != column.now.Name {
			if c.newColumns[p.old.Name] == nil {
				c.newColumns[p.old.Name] = map[string]string{}
			}
			c.newColumns[p.old.Name][column.old.Name] = column.now.Name
		}
	}
}

func (c *comparison) followType(p pair[*catalog.Type]) {
	if p.now == nil {
		c.newTypes[p.old.Name] = catalog.Name{}
	}
	if !p.both() {
		return
	}
	if p.old.Name != p.now.Name {
		c.newTypes[p.old.Name], c.stirred[p.old.Name] = p.now.Name, true
		c.swaps.addName(p.old.Name, p.now.Name)
	}
	for _, label := range c.matchLabels(p) {
		if label.both() && c.swaps.add(label.old.Text, label.now.Text) {
			c.stirred[p.old.Name] = true
		}
	}
	for _, field := range c.matchFields(p) {
		if field.both() && c.swaps.add(field.old.Name, field.now.Name) {
			c.stirred[p.old.Name] = true
		}
	}
}

func (c *comparison) followFunctions() {
	bySignature := func(f *catalog.Function, _ bool) string { return string(f.Signature) }
	c.functions = match(c.before.Functions, c.after.Functions, bySignature)
	if !c.numbered {
		return
	}
	arguments := func(f *catalog.Function) string { _, arguments := splitSignature(f.Signature); return arguments }
	c.functions = matchAlike(c.functions, func(old, now *catalog.Function) bool {
		return c.swaps.explain(string(old.Signature), string(now.Signature), nil) ||
			old.Body == now.Body && old.Language == now.Language && c.swaps.explain(arguments(old), arguments(now), nil)
	})
	for _, p := range c.functions {
		if p.both() {
			c.swaps.addName(functionName(p.old), functionName(p.now))
		}
	}
}

// followSchemas takes a schema for renamed if it is gone, and all that is left
// of its contents is in one new schema. A snapshot has no OIDs of schemas.
func (c *comparison) followSchemas() {
	targets := map[string][]string{}
	move := func(before, after catalog.Name) {
		if !after.IsZero() && !slices.Contains(targets[before.Schema], after.Schema) {
			targets[before.Schema] = append(targets[before.Schema], after.Schema)
		}
	}
	for before, after := range c.newTables {
		move(before, after)
	}
	for before, after := range c.newTypes {
		move(before, after)
	}
	for _, p := range c.functions {
		if p.both() {
			move(functionName(p.old), functionName(p.now))
		}
	}
	taken := map[string]bool{}
	for _, schema := range c.before.Schemas {
		to := targets[schema]
		if len(to) == 1 && !taken[to[0]] && !slices.Contains(c.after.Schemas, schema) && !slices.Contains(c.before.Schemas, to[0]) {
			c.newSchemas[schema], taken[to[0]] = to[0], true
		}
	}
}

func (r *renames) schema(old string) string { return lookUp(r.newSchemas, old) }

// moved returns what a name has become by the renaming of its schema alone.
func (r *renames) moved(old catalog.Name) catalog.Name {
	return catalog.Name{Schema: r.schema(old.Schema), Name: old.Name}
}

func (r *renames) sameType(old, now *catalog.TypeRef) bool {
	if old == nil || now == nil {
		return old == now
	}
	return lookUp(r.newTypes, old.Name) == now.Name && old.Mod == now.Mod && r.moved(old.Collation) == now.Collation
}

func lookUp[K comparable](renamed map[K]K, old K) K {
	if now, ok := renamed[old]; ok {
		return now
	}
	return old
}

func lookUpAll[K comparable](renamed map[K]K, old []K) []K {
	now := make([]K, len(old))
	for i := range old {
		now[i] = lookUp(renamed, old[i])
	}
	return now
}

func splitSignature(signature catalog.Signature) (name, arguments string) {
	words := tokens(string(signature))
	open := max(slices.Index(words, "("), 0)
	return strings.Join(words[:open], ""), strings.Join(words[open:], "")
}

func functionName(f *catalog.Function) catalog.Name {
	name, _ := splitSignature(f.Signature)
	if parts, err := ident.Split(name); err == nil && len(parts) == 2 {
		return catalog.Name{Schema: parts[0], Name: parts[1]}
	}
	return catalog.Name{Name: name}
}
