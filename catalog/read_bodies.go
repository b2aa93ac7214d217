package catalog

import (
	"slices"
	"strings"

	"github.com/schemalag/schemalag/internal/sqlparse"
)

// PostgreSQL records nothing of a body that is a string, so its names are looked up here.

// directory finds things of one kind by name. It gives them as a [Use] names them.
type directory struct {
	qualified map[Name][]string
	bare      map[string][]string
}

func newDirectory() directory { return directory{map[Name][]string{}, map[string][]string{}} }

func (d directory) add(name Name, as string) {
	d.qualified[name], d.bare[name.Name] = append(d.qualified[name], as), append(d.bare[name.Name], as)
}

// find returns what a function's mention may mean. Without a search_path of its own
// that is up to its caller: its schema and public are tried, and then all others.
func (d directory) find(u *user, m sqlparse.Reference) []string {
	if m.Schema != "" {
		return d.qualified[Name{m.Schema, m.Name}]
	}
	for _, schema := range u.path {
		if found := d.qualified[Name{schema, m.Name}]; found != nil {
			return found
		}
	}
	if found := slices.Concat(d.qualified[Name{u.name.Schema, m.Name}], d.qualified[Name{"public", m.Name}]); found != nil {
		return found
	}
	return d.bare[m.Name]
}

// namedUses adds what the bodies of functions mention, and the tables of trigger functions.
func (r *reader) namedUses(users map[userKey]*user) {
	tables, types, functions := newDirectory(), newDirectory(), newDirectory()
	bySignature, columns := map[Signature]*user{}, map[string]bool{}
	for key, u := range users {
		if key.function {
			functions.add(u.name, u.Name)
			bySignature[Signature(u.Name)] = u
		}
	}
	if len(bySignature) == 0 {
		return
	}
	for oid, t := range r.types {
		if oid >= firstLocalOID {
			types.add(t.Name, t.Name.String())
		}
	}
	for _, t := range r.tables {
		name := t.Name.String()
		tables.add(t.Name, name)
		for i := range t.Columns {
			columns[t.Columns[i].Name] = true
		}
		for _, trigger := range t.Triggers {
			if u := bySignature[trigger.Function]; u != nil {
				u.use(Use{Of: name, AllColumns: u.body.WholeTriggerRow, ByName: true})
			}
		}
	}
	for _, u := range bySignature {
		for _, m := range u.body.Tables {
			found := tables.find(u, m)
			if found == nil {
				found = r.lostTables(u, m)
			}
			u.useNamed(found, m.Whole)
		}
		for _, m := range u.body.Calls {
			u.useNamed(functions.find(u, m), false)
		}
		for _, m := range u.body.Casts {
			u.useNamed(types.find(u, m), false)
		}
		for _, m := range u.body.Names {
			// A string can hold a secret, so only a word that the catalog has too is kept.
			if !m.InString || columns[m.Name] {
				u.Mentions = append(u.Mentions, m.Name)
			}
		}
		u.Mentions = slices.Clone(sortedSet(u.Mentions))
	}
}

func (u *user) useNamed(found []string, allColumns bool) {
	for _, name := range found {
		u.use(Use{Of: name, AllColumns: allColumns, ByName: true})
	}
}

// lostTables returns where a table that does not exist would be. A function
// goes on naming one that has been dropped or renamed.
func (r *reader) lostTables(u *user, m sqlparse.Reference) (names []string) {
	if m.InString || strings.HasPrefix(m.Name, "pg_") {
		return nil
	}
	schemas := append([]string{u.name.Schema, "public"}, u.path...)
	if m.Schema != "" {
		schemas = []string{m.Schema}
	}
	for _, schema := range schemas {
		if slices.Contains(r.snap.Schemas, schema) {
			names = append(names, Name{schema, m.Name}.String())
		}
	}
	return names
}
