package oracle

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/backlog"
)

// The bounds of a sample. A transaction is skipped whole, so a few rows of each
// table tell.
const (
	maxTables = 50
	// sampleRows are kept of each table, and as many again that are at fault.
	sampleRows = 10
	// keylessRows is less, as finding each takes a scan.
	keylessRows = 2
	// longestPart is the longest value that helps to find a row with no key.
	longestPart = 200
	digestBytes = 8
)

// sample adds a change to a mutation, if there is room for it.
func (s *Session) sample(m *Mutation, change catalog.Change, faulty bool) {
	shape := change.Shape
	i := slices.IndexFunc(m.Tables, func(t Table) bool {
		return t.Name == shape.Table && slices.EqualFunc(t.Columns, shape.Columns, func(a Column, b catalog.ShapeColumn) bool { return a.Name == b.Name })
	})
	if i < 0 {
		if len(m.Tables) >= room(maxTables, faulty) {
			return
		}
		t := s.identify(shape.Table, namesOf(shape)...)
		t.Counts, t.Keyless = map[catalog.Operation]int{}, s.keyOf(shape) == nil
		i, m.Tables = len(m.Tables), append(m.Tables, t)
	}
	t := &m.Tables[i]
	t.Counts[change.Operation]++
	if change.Operation != catalog.Truncate && len(t.Rows) < room(rowsOf(t.Keyless), faulty) {
		t.Rows = append(t.Rows, rowOf(change, s.keyOf(shape)))
	}
}

func room(usual int, faulty bool) int {
	if faulty {
		return 2 * usual
	}
	return usual
}

func rowsOf(keyless bool) int {
	if keyless {
		return keylessRows
	}
	return sampleRows
}

func namesOf(shape *catalog.Shape) (names []string) {
	for _, c := range shape.Columns {
		names = append(names, c.Name)
	}
	return names
}

// keyOf returns the columns that tell a shape's rows apart, or nil.
func (s *Session) keyOf(shape *catalog.Shape) (key []string) {
	for _, c := range shape.Columns {
		if c.Key && shape.Identity != catalog.IdentityFull {
			key = append(key, c.Name)
		}
	}
	if m, ok := s.mirror(shape.Table); key == nil && ok &&
		!slices.ContainsFunc(m.Key, func(name string) bool { return !slices.Contains(namesOf(shape), name) }) {
		return m.Key
	}
	return key
}

func rowOf(change catalog.Change, key []string) Row {
	row := Row{Operation: change.Operation, Key: map[string]backlog.Value{}, Digests: map[string]string{}}
	for i, c := range change.Shape.Columns {
		value := catalog.Value{Unchanged: true}
		if change.New != nil {
			value = change.New[i]
		}
		if !value.Unchanged {
			row.Digests[c.Name] = digest(c.Type, value.Text)
		} else if change.Old != nil && c.Key {
			value = change.Old[i]
		}
		if !value.Unchanged && (slices.Contains(key, c.Name) || key == nil && len(value.Text) <= longestPart) {
			row.Key[c.Name] = backlog.Value{Text: slices.Clone(value.Text)}
		}
	}
	return row
}

// digest is what [place.digestSQL] gives for a value that is stored just as it was sent.
func digest(of catalog.OID, text []byte) string {
	if text == nil {
		return ""
	}
	if of == pgtype.TimestamptzOID { // it is sent in the publisher's zone, and read back in UTC
		const layout = "2006-01-02 15:04:05.999999-07"
		for _, sent := range []string{layout, layout + ":00"} {
			if at, err := time.Parse(sent, string(text)); err == nil {
				text = []byte(at.UTC().Format(layout))
			}
		}
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:digestBytes])
}
