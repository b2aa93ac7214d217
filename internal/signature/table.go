// Package signature notices that a column's data may have changed its meaning,
// from the statistics that PostgreSQL gathers anyway. What it notices is a
// [Question] for the owner, and never proof. docs/signatures.md has the thresholds.
//
// [Update] reads the server, and [Signature.Observe] is the pure comparison. No
// value of a row outlives the reading: labels are hashed and numbers rounded.
package signature

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// Table is a published table. Its partitions count as one table with it, so that
// next month's is compared with this month's. It shares nothing with a snapshot.
type Table struct {
	Name catalog.Name
	OID  catalog.OID
	// Database is the publisher's name for its database, and Link one link that sends the table.
	Database, Link string
	Owner          string
	Columns        []Column
	// Leaves are the tables that hold its rows. A partition has none: they count with its root.
	Leaves []catalog.OID
}

// Column is a published column.
type Column struct {
	Name, Type, Comment string
	Sort                Sort
	// Enum has the labels that the catalog shows, which alone a question may name.
	Enum []string
}

// Sort says what is kept of a column beside its share of NULLs.
type Sort string

// The sorts of column.
const (
	Opaque   Sort = ""
	Quantity Sort = "quantity" // its magnitudes
	Money    Sort = "money"    // the same, from text that follows lc_monetary
	Status   Sort = "status"   // its labels
	Text     Sort = "text"     // its labels, while they look like those of a status
)

func (s Sort) measured() bool { return s == Quantity || s == Money }

func (s Sort) labelled() bool { return s == Status || s == Text }

// Names are matched in snake case.
var (
	statusName = regexp.MustCompile(`(^|_)(status|state|stage|phase|kind|type)(_id|_code)?$`)
	serialName = regexp.MustCompile(`(^|_)(id|seq|sequence|serial|version|revision|lsn|xid|counter|count|views|hits)$`)
	wordStart  = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

// Tables returns what the links, which have one publisher, send.
func Tables(links []diff.Link) []Table {
	tables := map[catalog.Name]*Table{}
	var partitions map[catalog.Name][]*catalog.Table
	for _, link := range links {
		snap := link.Publisher
		if partitions == nil {
			partitions = partitionsOf(snap)
		}
		add := func(t *catalog.Table, sent []catalog.Column) *Table {
			if tables[t.Name] == nil {
				tables[t.Name] = &Table{Name: t.Name, OID: t.OID, Database: snap.Server.Database, Link: link.Title(), Owner: t.Owner}
			}
			tables[t.Name].addColumns(snap, t, sent)
			return tables[t.Name]
		}
		for name, sent := range link.Sent() {
			if link.Include != nil && !link.Include(name) {
				continue
			}
			t := snap.Table(name)
			add(t, sent.Columns)
			root := add(rootOf(snap, t), sent.Columns)
			root.Leaves = appendLeaves(root.Leaves, t, partitions)
		}
	}
	var list []Table
	for _, t := range slices.SortedFunc(maps.Values(tables), func(a, b *Table) int { return cmp.Compare(a.OID, b.OID) }) {
		slices.Sort(t.Leaves)
		t.Leaves = slices.Compact(t.Leaves)
		slices.SortFunc(t.Columns, func(a, b Column) int { return cmp.Compare(a.Name, b.Name) })
		list = append(list, *t)
	}
	return list
}

func partitionsOf(snap *catalog.Snapshot) map[catalog.Name][]*catalog.Table {
	partitions := map[catalog.Name][]*catalog.Table{}
	for _, t := range snap.Tables {
		if !t.PartitionOf.IsZero() {
			partitions[t.PartitionOf] = append(partitions[t.PartitionOf], t)
		}
	}
	return partitions
}

func rootOf(snap *catalog.Snapshot, t *catalog.Table) *catalog.Table {
	if parent := snap.Table(t.PartitionOf); parent != nil {
		return rootOf(snap, parent)
	}
	return t
}

func appendLeaves(leaves []catalog.OID, t *catalog.Table, partitions map[catalog.Name][]*catalog.Table) []catalog.OID {
	if t.Kind == catalog.OrdinaryTable {
		return append(leaves, t.OID)
	}
	for _, partition := range partitions[t.Name] {
		leaves = appendLeaves(leaves, partition, partitions)
	}
	return leaves
}

func (t *Table) addColumns(snap *catalog.Snapshot, of *catalog.Table, sent []catalog.Column) {
	for _, s := range sent {
		c := of.Column(s.Name)
		if c == nil || slices.ContainsFunc(t.Columns, func(have Column) bool { return have.Name == c.Name }) {
			continue
		}
		column := Column{Name: c.Name, Type: c.Type.SQL, Comment: c.Comment}
		name, base := c.Type.Name, snap.Type(c.Type.Name)
		for base != nil && base.Kind == catalog.DomainType {
			name, base = base.Of.Name, snap.Type(base.Of.Name)
		}
		if base != nil && base.Kind == catalog.EnumType {
			column.Sort = Status
			for _, label := range base.Labels {
				column.Enum = append(column.Enum, label.Text)
			}
		} else {
			column.Sort = sortOf(of, c, name.Name)
		}
		t.Columns = append(t.Columns, column)
	}
}

func sortOf(t *catalog.Table, c *catalog.Column, baseType string) Sort {
	var sort Sort
	switch baseType {
	case "int2", "int4", "int8", "numeric", "float4", "float8":
		sort = Quantity
	case "money":
		sort = Money
	case "text", "varchar", "bpchar", "char", "citext":
		sort = Text
	default:
		return Opaque
	}
	switch name := strings.ToLower(wordStart.ReplaceAllString(c.Name, "${1}_$2")); {
	case statusName.MatchString(name):
		return Status
	case serialName.MatchString(name) || identifies(t, c):
		return Opaque
	}
	return sort
}

// identifies reports whether the column's values name rows, and so come and grow freely.
func identifies(t *catalog.Table, c *catalog.Column) bool {
	return c.Generated == catalog.IdentityAlways || c.Generated == catalog.IdentityByDefault ||
		slices.ContainsFunc(t.ForeignKeys, func(k catalog.ForeignKey) bool { return slices.Contains(k.Columns, c.Name) }) ||
		slices.ContainsFunc(t.Indexes, func(x catalog.Index) bool {
			return (x.Primary || x.Unique && len(x.Keys) == 1) &&
				slices.ContainsFunc(x.Keys, func(k catalog.IndexKey) bool { return k.Column == c.Name })
		})
}
