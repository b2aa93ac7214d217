package audit

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/ident"
)

// renamed is the fault of a table or column that is now called otherwise. guess says why that is only thought so.
func renamed(old string, table catalog.Name, column, guess string) fault {
	f := fault{rule: "contract-renamed", now: diff.Object{Schema: table.Schema, Name: table.Name, Column: column}}
	name := table.String()
	if column != "" {
		name = ident.Quote(column)
	}
	if f.fact, f.repair = "it has been renamed to "+name, fmt.Sprintf("Rename %s back to %s", name, old); guess != "" {
		f.fact = fmt.Sprintf("it is not there, and may now be %s (a guess: %s)", name, guess)
		f.repair = fmt.Sprintf("If %s is the same, rename it back to %s", name, old)
	}
	return f
}

func gone(name string) fault {
	return fault{rule: "contract-gone", fact: "it is not there", repair: "Bring " + name + " back with its data"}
}

// lostTable says what has become of a table. Its OID survives a rename, and so does the name of its primary key.
func (s *survey) lostTable(side diff.Side, promise *contract.Table) fault {
	name := s.Find(promise.Name)
	former := s.formerTables(side, name)
	var likely []*catalog.Table
	for _, t := range s.Snapshot(side).Tables {
		if slices.ContainsFunc(former, func(old *catalog.Table) bool { return old.OID == t.OID }) {
			return renamed(name.String(), t.Name, "", "")
		}
		if t.Name.Schema == name.Schema &&
			slices.ContainsFunc(t.Indexes, func(i catalog.Index) bool { return i.Name == name.Name+"_pkey" }) &&
			!slices.ContainsFunc(promise.Columns, func(c *contract.Column) bool { return t.Column(c.Name) == nil }) {
			likely = append(likely, t)
		}
	}
	if former == nil && len(likely) == 1 {
		return renamed(name.String(), likely[0].Name, "", "that has the promised columns, and its primary key has the old name")
	}
	return gone(name.String())
}

// lostColumn says what has become of a column. Its attribute number survives a rename.
func (s *survey) lostColumn(side diff.Side, table *contract.Table, t *catalog.Table, promise *contract.Column) fault {
	name := ident.Quote(promise.Name)
	known := false
	for _, old := range s.formerTables(side, t.Name) {
		was := old.Column(promise.Name)
		if was == nil || old.OID != t.OID {
			continue
		}
		known = true
		if i := slices.IndexFunc(t.Columns, func(c catalog.Column) bool { return c.Number == was.Number }); i >= 0 {
			return renamed(name, t.Name, t.Columns[i].Name, "")
		}
	}
	if known {
		return gone(name)
	}
	var likely []string
	for i, c := range t.Columns {
		if promised(table, c.Name) == nil && typeOf(s.Snapshot(side), c.Type).keeps(s.Snapshot(side), promise) &&
			(shareWord(c.Name, promise.Name) || inPlace(table, t, promise, i)) {
			likely = append(likely, c.Name)
		}
	}
	if len(likely) == 1 {
		return renamed(name, t.Name, likely[0], "the contract does not name that, and it has a fitting type and a like name or place")
	}
	return gone(name)
}

// inPlace reports whether the table's i-th column stands where the contract has
// the lost one, in a table that has lost no other column and gained none.
func inPlace(table *contract.Table, t *catalog.Table, lost *contract.Column, i int) bool {
	return slices.EqualFunc(table.Columns, t.Columns, func(p *contract.Column, c catalog.Column) bool {
		return p.Name == c.Name || p == lost && c.Name == t.Columns[i].Name
	}) && int(t.Columns[i].Number) == i+1
}

// promised returns the promise about a column, or nil.
func promised(t *contract.Table, column string) *contract.Column {
	if i := slices.IndexFunc(t.Columns, func(c *contract.Column) bool { return c.Name == column }); i >= 0 {
		return t.Columns[i]
	}
	return nil
}

// words splits a name in snake, kebab or camel case, into lower case.
func words(name string) []string {
	var spaced strings.Builder
	var last rune
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(last) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return strings.ContainsRune(" _-", r) })
}

// shareWord reports whether two names are alike. Short words, such as id and at, do not count.
func shareWord(a, b string) bool {
	x, y := words(a), words(b)
	return strings.Join(x, "") == strings.Join(y, "") || slices.ContainsFunc(x, func(w string) bool { return len(w) > 2 && slices.Contains(y, w) })
}
