package audit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/ident"
)

var firstWord = regexp.MustCompile(`^[\w.]*`)

// foreignType returns the logical type that a physical type of another database stands for, or "".
func foreignType(snap *catalog.Snapshot, physical string) contract.Logical {
	name := firstWord.FindString(strings.ToLower(strings.TrimSpace(physical)))
	if t, ok := parseType(physical); ok && builtIn[t.Name] != "" {
		return ""
	}
	if foreign[name] != "" && slices.ContainsFunc(snap.Types, func(t *catalog.Type) bool { return t.Name.Name == name && !t.RowOfTable }) {
		return ""
	}
	return foreign[name]
}

// keeps reports whether a type is the promised one. A physical type of PostgreSQL's decides alone.
func (t sqlType) keeps(snap *catalog.Snapshot, promise *contract.Column) bool {
	other := foreignType(snap, promise.Physical)
	if want, ok := parseType(promise.Physical); ok && other == "" {
		return t.is(want)
	}
	return t.holds(cmp.Or(other, promise.Logical))
}

func (l *ledger) columnType(of contract.Subject, sides []diff.Side, tableOn func(diff.Side) *catalog.Table) {
	promise, name := of.Column, ident.Quote(of.Column.Name)
	want := cmp.Or(promise.Physical, string(promise.Logical))
	if want == "" {
		return
	}
	_, parses := parseType(want)
	if other := foreignType(l.Snapshot(sides[0]), promise.Physical); other != "" {
		l.note("The physicalType %s is another database's. Any %s type passes for it.", promise.Physical, other)
	} else if promise.Physical != "" && !parses {
		l.add(l.Unchecked(of, contract.Place{}, fmt.Sprintf("The physicalType of %s, %s, is not a type as PostgreSQL writes one.", name, want),
			fmt.Sprintf("Write PostgreSQL's type, which is now %s.", tableOn(sides[0]).Column(promise.Name).Type.SQL)))
		return
	}
	l.judge(of, sides, name+" as "+want, func(side diff.Side) fault {
		snap, have := l.Snapshot(side), tableOn(side).Column(promise.Name).Type
		if typeOf(snap, have).keeps(snap, promise) {
			return fault{}
		}
		return fault{rule: "contract-retyped", fact: "it is " + have.SQL, repair: fmt.Sprintf("Convert %s back to %s", name, want)}
	})
}
