package catalog

import (
	"slices"
	"testing"
)

// The format of a stored expression is PostgreSQL's own, and may change.
func FuzzFingerprint(f *testing.F) {
	f.Add([]byte(`{OPEXPR :opno 521 :opfuncid 16400 :args ({VAR :varattno 1 :vartype 23 :varnullingrels (b) :location 7} ` +
		`{CONST :consttype 2205 :constvalue 4 [ 7 64 0 0 0 0 0 0 ]} {CONST :consttype 16390 :constvalue <>})}`))
	f.Add([]byte(`{VAR :varattno -1 :fieldnum :constvalue ] :vartypmod`))
	table := &Table{Columns: []Column{{Name: "a", Number: 1}, {Name: "b", Number: 3}}}
	f.Fuzz(func(t *testing.T, tree []byte) {
		r := newReader(nil, &Snapshot{})
		first, second := r.expr(append([]byte{}, tree...), table, checkExpr, 1), r.expr(append([]byte{}, tree...), table, checkExpr, 1)
		if !first.Same(second) || slices.ContainsFunc(first.Columns, func(name string) bool { return table.Column(name) == nil }) {
			t.Errorf("%+v, and then %+v", first, second)
		}
	})
}
