package pgoutput

import "iter"

// Role says which version of a row a [Tuple] is.
type Role byte

// The roles of a tuple.
const (
	// Absent marks a tuple that the change does not have.
	Absent Role = 0
	// NewRow is the row after an insert or update.
	NewRow Role = 'N'
	// OldKey holds the old values of the replica identity, and NULL in the other columns.
	OldKey Role = 'K'
	// OldRow is the whole old row, under REPLICA IDENTITY FULL.
	OldRow Role = 'O'
)

// Format says how a [Value] is sent.
type Format byte

// The formats of a value.
const (
	Null Format = 'n'
	// Unchanged is a TOASTed value that an update left alone, and that is not sent.
	Unchanged Format = 'u'
	Text      Format = 't'
	Binary    Format = 'b'
)

// Value is one column of a row.
type Value struct {
	Format Format
	// Data points into the message. It is nil for Null and Unchanged.
	Data []byte
}

// Tuple is a row whose framing has been checked. It points into the message.
type Tuple struct {
	Role Role
	// Len is the number of columns. It is not checked against the [Relation].
	Len    int
	values []byte
}

// Values yields each column's index in the [Relation] and its value, without copying.
func (t Tuple) Values() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		r := reader{rest: t.values}
		for i := range t.Len {
			if !yield(i, r.value()) {
				return
			}
		}
	}
}

// Tuples checks the rest of the message and returns its rows. An insert has
// only after, and a delete only before. An update has before if its key
// changed or is TOASTed, or under REPLICA IDENTITY FULL.
func (c *Change) Tuples() (before, after Tuple, err error) {
	r := reader{rest: c.tuples}
	first := r.tuple()
	if first.Role == NewRow {
		after = first
	} else {
		before = first
		if c.Kind == KindUpdate {
			after = r.tuple()
		}
	}
	if c.Kind == KindDelete && before.Role == Absent || c.Kind != KindDelete && after.Role != NewRow {
		r.fail("has the wrong kind of row")
	}
	if err := r.finish(c.Kind); err != nil {
		return Tuple{}, Tuple{}, err
	}
	return before, after, nil
}

func (r *reader) tuple() Tuple {
	tuple := Tuple{Role: Role(r.uint8()), Len: int(r.uint16())}
	if tuple.Role != NewRow && tuple.Role != OldKey && tuple.Role != OldRow {
		r.fail("has an unknown kind of row")
	}
	start := r.rest
	for i := 0; i < tuple.Len && r.ok(); i++ {
		r.value()
	}
	tuple.values = start[:len(start)-len(r.rest)]
	return tuple
}

func (r *reader) value() Value {
	value := Value{Format: Format(r.uint8())}
	switch value.Format {
	case Null, Unchanged:
	case Text, Binary:
		value.Data = r.take(uint64(r.uint32()))
	default:
		r.fail("has a value of unknown format")
	}
	return value
}
