package diff

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/logic"
	"github.com/schemalag/schemalag/internal/values"
)

var indexEntryTooLarge = define(Rule{
	Name: "index-entry-too-large", Impact: Halts,
	Summary: "An index on the subscriber cannot hold the longest values that the publisher can send.",
	Explanation: "A btree's entry has to fit into a third of a page, 2,704 bytes after compression, and so has each array " +
		"element in a GIN index. BRIN, and GiST and SP-GiST for what they store whole, allow a page. Neither a type, " +
		"a CHECK nor an index of the publisher keeps the values that short.",
	Error:  `index row size … exceeds btree version 4 maximum 2704 for index "…"`,
	Remedy: "Index a hash or a prefix of the value on the subscriber, or limit its length on the publisher.",
})

const (
	// entryHeader is the fixed part of an index entry.
	entryHeader = 8
	// unbounded stands for a size that no index takes.
	unbounded = 1 << 20
)

// maxEntries has the largest entry of each index method that has one, on 8 kB pages.
var maxEntries = map[string]int{"btree": 2704, "gin": 2712, "brin": 8152, "gist": 8152, "spgist": 8152}

// heldWhole returns the columns whose values an index stores as they are, or
// for GIN their elements. Other operator classes keep a hash, a bound or a part.
func (p *path) heldWhole(x *catalog.Index) []string {
	held := slices.Clone(x.Include)
	for _, key := range x.Keys {
		if key.Column == "" {
			continue
		}
		t := p.sub.base(p.to.Column(key.Column).Type)
		scalar := isText(t) || t.Name.Name == "bytea"
		if x.Method == "btree" || key.Class.IsZero() && (scalar && x.Method != "spgist" || x.Method == "gin" && t.Kind == catalog.ArrayType) {
			held = append(held, key.Column)
		}
	}
	return held
}

// entrySize judges whether every sent value fits into an index of the subscriber.
func (p *path) entrySize(origin, target *catalog.Table, x *catalog.Index) {
	maxEntry, stored := maxEntries[x.Method], p.heldWhole(x)
	read := stored
	if x.Method == "btree" {
		read = slices.Concat(indexReads(x), x.Include)
	}
	// Most indexes are settled by their types, with no expression read.
	if maxEntry == 0 || p.long(x, read, nil) == nil {
		return
	}
	p.blind = false
	var computed []logic.Expr
	for _, key := range p.keys(p.sub, x) {
		if key.Column != "" || key.short || x.Method != "btree" {
			continue
		}
		if size, bounded := values.Of(p.Subscriber, key.Type).MaxBytes(); !bounded || size > maxEntry {
			stored, computed = append(stored, key.expr.Columns()...), append(computed, key.expr)
		}
	}
	row := p.row(origin)
	long := p.long(x, stored, row)
	if long == nil || p.keptShort(origin, x, long, computed) {
		return
	}
	object := p.object(long)
	if p.blind {
		p.unreadable(object, "what bears on the subscriber's index "+ident.Quote(x.Name))
		return
	}
	f := Finding{
		When: SomeValues,
		Message: fmt.Sprintf("The subscriber has the %s index %s, whose entries hold at most %d bytes. The publisher accepts longer values in %s.",
			x.Method, describeIndex(x), maxEntry, ident.List(long)),
		Example:  fmt.Sprintf("over %d bytes in %s that do not compress", maxEntry, ident.List(long)),
		Evidence: p.between("no limit on the length of "+ident.List(long), x.Method+" index "+describeIndex(x)),
		Repair:   p.dropIndex(target, x, "An index of a hash or a prefix of the value is safe."),
	}
	if f.Rerun = p.rewrite(f.Example); x.Method == "btree" {
		f.Error = fmt.Sprintf(`index row size … exceeds btree version 4 maximum %d for index "%s"`, maxEntry, x.Name)
	}
	p.risk(p.report(indexEntryTooLarge, object, f), rowWrites, long, func() test {
		return func(row []catalog.Value, _ catalog.Change) Fault {
			size := entryHeader + 4*len(row)
			for _, value := range row {
				size += len(value.Text)
			}
			return Fault{Proof: proofIf(size > maxEntry, Suspected)}
		}
	}).Provable = false
}

// long returns nil if the columns fit into one entry, and else the ones to blame.
// With a row, the publisher's constraints count too.
func (p *path) long(x *catalog.Index, columns []string, row *logic.Row) []string {
	const notable = 256
	var long []string
	total := entryHeader
	for _, name := range columns {
		to := p.to.Column(name)
		sent := []string{name}
		if to.Computed() {
			sent = to.Default.Columns
		}
		size, bounded := values.Of(p.Subscriber, to.Type).MaxBytes()
		if !bounded {
			size = unbounded
		}
		sentSize := 0
		for _, name := range sent {
			if p.receives(name) {
				sentSize += p.maxBytes(p.from.Column(name), row)
			}
		}
		if size = min(size, sentSize); x.Method == "gin" && p.receives(name) {
			size = min(size, p.pub.elementBytes(p.from.Column(name).Type), p.sub.elementBytes(to.Type))
		}
		if size > notable {
			long = append(long, outside(sent, long)...)
		}
		if total += size; x.Method == "gin" { // which has an entry for each column
			total = max(total-size, entryHeader+size)
		}
	}
	if total <= maxEntries[x.Method] {
		return nil
	}
	return long
}

func (p *path) maxBytes(c *catalog.Column, row *logic.Row) int {
	set := p.carry(c.Type, p.to.Column(c.Name).Type).sent
	if row != nil {
		set = set.Narrow(valueBounds(row.Bounds(c.Name), set.Base()))
	}
	if size, bounded := set.MaxBytes(); bounded {
		return size
	}
	return unbounded
}

// elementBytes bounds one element of an array, and nothing of another type.
func (s *side) elementBytes(ref *catalog.TypeRef) int {
	if t := s.base(ref); t.Kind == catalog.ArrayType {
		element := *t.Of
		element.Mod = max(element.Mod, ref.Mod)
		if size, bounded := values.Of(s.Snapshot, &element).MaxBytes(); bounded {
			return size
		}
	}
	return unbounded
}

// keptShort reports whether a btree of the publisher has to hold the same long values.
func (p *path) keptShort(t *catalog.Table, x *catalog.Index, long []string, computed []logic.Expr) bool {
	holds := func(y *catalog.Index) bool {
		if y.Method != "btree" || y.Unready || y.Predicate != nil && !p.twins(y.Predicate, x.Predicate) {
			return false
		}
		held := slices.Concat(keyColumns(y), y.Include)
		if y.Exprs != nil && outside(long, slices.Concat(held, y.Exprs.Columns)) == nil {
			for _, key := range p.keys(p.pub, y) {
				if key.function == "lower" || key.function == "upper" || slices.ContainsFunc(computed, key.expr.Equal) {
					held = append(held, key.expr.Columns()...)
				}
			}
		}
		return outside(long, held) == nil
	}
	return findIndex(t, holds) != nil || t.PartitionKey != nil &&
		!slices.ContainsFunc(p.pub.partitions[t.Name], func(partition *catalog.Table) bool { return !p.keptShort(partition, x, long, computed) })
}
