package catalog

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The apply worker runs with an empty search_path, so a function that works in
// every other session can fail there. Bodies are plain text to PostgreSQL, and
// are searched as such: this finds likely trouble, and proves nothing.

var (
	notCode = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/|'[^']*'`)
	// A name, with what may tell its use: a keyword or :: before it, a schema, a bracket.
	mention = regexp.MustCompile(`(?:(\b(?:from|join|into|update|as)\s+|::\s*))?(?:"?([\pL_][\pL\d_$]*)"?\.)?"?([\pL_][\pL\d_$]*)"?(\s*\()?`)
)

// routine is a function that is not built in.
type routine struct {
	body    string
	ownPath bool
}

// searchPaths fills in Unqualified for the functions that the snapshot uses.
func (r *reader) searchPaths() error {
	if !slices.ContainsFunc(slices.Collect(maps.Values(r.usedFuncs)), func(f *Function) bool { return f.Language == "sql" || f.Language == "plpgsql" }) {
		return nil
	}
	byOID, byName := map[OID]*routine{}, map[Name][]*routine{}
	functions, relations := map[string]bool{}, map[string]bool{}
	var oid, schema OID
	var name string
	var row routine
	var builtInToo bool
	err := r.each("routines", []any{&oid, &schema, &name, &row.body, &row.ownPath, &builtInToo}, func() {
		f, qualified := row, Name{strings.ToLower(r.schemas[schema]), strings.ToLower(name)}
		byOID[oid], byName[qualified] = &f, append(byName[qualified], &f)
		functions[qualified.Name] = !builtInToo
	})
	for _, t := range r.tables {
		relations[strings.ToLower(t.Name.Name)] = true
	}
	for _, t := range r.types {
		if t.Name.Schema != "pg_catalog" {
			relations[strings.ToLower(t.Name.Name)] = true
		}
	}
	for oid, f := range r.usedFuncs {
		found, seen := map[string]bool{}, map[*routine]bool{}
		for queue := []*routine{byOID[oid]}; len(queue) > 0; queue = queue[1:] {
			if queue[0] == nil || queue[0].ownPath || seen[queue[0]] {
				continue
			}
			seen[queue[0]] = true
			for _, m := range mention.FindAllStringSubmatch(notCode.ReplaceAllString(strings.ToLower(queue[0].body), " "), -1) {
				switch introduced, schema, name, called := m[1] != "", m[2], m[3], m[4] != ""; {
				case schema != "":
					queue = append(queue, byName[Name{schema, name}]...)
				case called && functions[name] || introduced && relations[name]:
					found[name] = true
				}
			}
		}
		f.Unqualified = slices.Sorted(maps.Keys(found))
	}
	return err
}
