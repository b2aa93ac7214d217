package catalog

import (
	"encoding/binary"
	"errors"
	"hash/maphash"
	"slices"
)

// pool keeps one copy of the small values that recur from table to table.
type pool struct {
	words       map[string]string
	columnLists lists[string]
	keyLists    lists[IndexKey]
	editor      columnEditor
}

func newPool() pool {
	return pool{map[string]string{}, lists[string]{}, lists[IndexKey]{}, columnEditor{lists: lists[Column]{}, common: map[*Column]bool{}}}
}

// word returns the bytes as a string.
func (p *pool) word(b []byte) string {
	word, ok := p.words[string(b)]
	if !ok {
		word = string(b)
		p.words[word] = word
	}
	return word
}

// lists holds lists by their hash.
type lists[T comparable] map[uint64][]T

var listSeed = maphash.MakeSeed()

// share returns a copy of the list that others may hold too, or nil for an empty one.
func (l lists[T]) share(list []T) []T {
	if len(list) == 0 {
		return nil
	}
	var sum uint64
	for _, item := range list {
		sum = 31*sum + maphash.Comparable(listSeed, item)
	}
	if !slices.Equal(l[sum], list) {
		l[sum] = slices.Clip(slices.Clone(list))
	}
	return l[sum]
}

// columnEditor lets tables with equal columns, such as partitions, share one list.
// A table's columns may be written to only while it is open.
type columnEditor struct {
	lists lists[Column]
	// common has the lists that several tables hold, by their first column.
	common  map[*Column]bool
	table   *Table
	scratch []Column
}

func (e *columnEditor) open(t *Table) {
	if e.table == t {
		return
	}
	if e.flush(); len(t.Columns) == 0 || e.common[&t.Columns[0]] {
		e.table, t.Columns = t, append(e.scratch[:0], t.Columns...)
	}
}

func (e *columnEditor) flush() {
	if e.table == nil {
		return
	}
	known := len(e.lists)
	e.scratch = e.table.Columns
	if e.table.Columns = e.lists.share(e.scratch); len(e.lists) == known {
		e.common[&e.table.Columns[0]] = true
	}
	e.table = nil
}

// close ends a round of edits, in which each table may be opened once.
func (e *columnEditor) close() {
	e.flush()
	clear(e.lists)
}

// push is append with less garbage, for a list that grows long.
func push[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = append(make([]T, 0, max(4, 2*len(list))), list...)
	}
	return append(list, item)
}

// vector scans what int2vectorsend or oidvectorsend gives. Unlike pgx's arrays
// it uses its memory again for each row.
type vector[T int16 | uint32] []T

func (v *vector[T]) ScanBytes(b []byte) error {
	const header, lengthWord = 20, 4 // those of an array with one dimension
	*v = (*v)[:0]
	for b = b[min(header, len(b)):]; len(b) > 0; {
		var item T
		n, err := binary.Decode(b[min(lengthWord, len(b)):], binary.BigEndian, &item)
		if err != nil {
			return errors.New("a vector ends within an element")
		}
		*v, b = append(*v, item), b[lengthWord+n:]
	}
	return nil
}
