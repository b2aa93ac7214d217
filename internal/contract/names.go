package contract

import (
	"regexp"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

// Resolve returns the contracts with names as the site has them. A name with capitals
// and no quotes stays as it is written, unless the site has it only in lower case.
// A table with no schema gets that of [Site.Find], also in the SQL of its rules.
//
// Given its own results, it reads again only those whose names have come or gone since.
func (s Site) Resolve(contracts []*Contract) []*Contract {
	resolved := slices.Clone(contracts)
	for i, c := range contracts {
		if c.resolution != nil && c.resolution.holdsAt(s) {
			continue
		}
		r := &resolution{written: c, answers: map[lookup]catalog.Name{}}
		if c.resolution != nil {
			r.written = c.resolution.written
		}
		again, _ := parse(c.File, c.text, func(l lookup) catalog.Name {
			r.answers[l] = s.locate(l)
			return r.answers[l]
		})
		if again == nil { // two names have turned out to be one, so they stay as they are written
			again = new(*r.written)
		}
		again.resolution, resolved[i] = r, again
	}
	return resolved
}

// lookup asks a site for a table, with the column unless that is empty.
type lookup struct {
	table  catalog.Name
	column string
}

// resolution is all that a resolved contract depends on.
type resolution struct {
	written *Contract
	answers map[lookup]catalog.Name
}

func (r *resolution) holdsAt(s Site) bool {
	for l, answer := range r.answers {
		if s.locate(l) != answer {
			return false
		}
	}
	return true
}

// locate returns the table's name as the site has it, or zero if neither side has what is asked for.
func (s Site) locate(l lookup) catalog.Name {
	name := s.Find(l.table)
	for _, side := range s.Sides() {
		if t := s.Snapshot(side).Table(name); t != nil && (l.column == "" || t.Column(l.column) != nil) {
			return name
		}
	}
	return catalog.Name{}
}

// nowhere stands for a site that has no table.
func nowhere(lookup) catalog.Name { return catalog.Name{} }

const quotedName = `"(?:[^"]|"")+"`

var (
	namePart   = regexp.MustCompile(quotedName + `|[^."]+`)
	onlyQuoted = regexp.MustCompile(`^` + quotedName + `$`)
)

// spellings returns what one part of a name may stand for, the likelier first.
func spellings(part string) []string {
	sql, err := ident.Split(part)
	switch {
	case err != nil || len(sql) != 1:
		return []string{part}
	case onlyQuoted.MatchString(part):
		return sql
	}
	return []string{part, sql[0]}
}

// physicalName returns the entry that names a table or a column in the database.
func (r *reader) physicalName(e entry, f map[string]entry, what string) entry {
	for _, key := range []string{"physicalName", "name"} {
		if r.word(f[key]) != "" {
			return f[key]
		}
	}
	r.fail(e.Place, "the %s has no name", what)
	return entry{}
}

// nameParts splits a name at the dots outside quotes. It returns at least one part.
func (r *reader) nameParts(e entry) []string {
	text := r.word(e)
	parts := namePart.FindAllString(text, -1)
	if text == "" || strings.Join(parts, ".") != text {
		r.fail(e.Place, "%s: %.80q has an empty part, or a quote out of place", e.key, text)
		return []string{text}
	}
	return parts
}

// tableName reads [[database.]schema.]table.
func (r *reader) tableName(e entry, parts []string) catalog.Name {
	schema := r.schema
	if len(parts) > 1 {
		schema = parts[len(parts)-2]
	}
	if len(parts) > 3 {
		r.fail(e.Place, "%s: %.80q has too many parts; put a name that has a dot in double quotes", e.key, r.word(e))
	}
	var candidates []catalog.Name
	for _, schema := range spellings(schema) {
		for _, table := range spellings(parts[len(parts)-1]) {
			candidates = append(candidates, catalog.Name{Schema: schema, Name: table})
		}
	}
	for _, name := range candidates {
		if found := r.locate(lookup{table: name}); found != (catalog.Name{}) {
			return found
		}
	}
	return candidates[0]
}

func (r *reader) columnName(table catalog.Name, written string) string {
	candidates := spellings(written)
	for _, name := range candidates {
		if r.locate(lookup{table, name}) != (catalog.Name{}) {
			return name
		}
	}
	return candidates[0]
}

// qualifiedColumn reads [[schema.]table.]column. The table is zero if none is written, and the column then one of own.
func (r *reader) qualifiedColumn(e entry, own catalog.Name) (table catalog.Name, column string) {
	parts := r.nameParts(e)
	last := len(parts) - 1
	if last == 0 {
		return catalog.Name{}, r.columnName(own, parts[0])
	}
	table = r.tableName(e, parts[:last])
	return table, r.columnName(table, parts[last])
}
