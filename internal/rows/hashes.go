package rows

import (
	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// Hashes returns, for each of a mirror's columns, an expression of type bigint for
// each side. The two are equal where the values mean the same, whatever their types.
func Hashes(link diff.Link, m diff.Mirror) (pub, sub []string) {
	columns := newQueries(both[*catalog.Snapshot]{link.Publisher, link.Subscriber}, m).columns
	for i := range m.Columns {
		pub, sub = append(pub, hashOf(columns[publisher][i])), append(sub, hashOf(columns[subscriber][i]))
	}
	return pub, sub
}
