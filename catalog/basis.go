package catalog

import (
	"cmp"
	"maps"
	"slices"
)

// basis is what a snapshot was built from, as far as [Reread] needs it to tell
// which tables still stand. Nothing writes to it once its snapshot is complete.
type basis struct {
	origin origin
	// horizon is the oldest transaction whose work the snapshot may not have seen.
	horizon int64
	// sums are those of the snapshot's own transaction, or zero if it took none.
	sums bulk[string]
	namesByOID

	tables map[OID]*Table
	// sorted has the same tables, by name.
	sorted []*Table
	// others is sorted by OID.
	others    []relation
	rows      map[OID]rowCount
	citations []citation

	refs           map[typeKey]*TypeRef
	funcs          map[OID]*Function
	usedCollations map[OID]Collation
	// salt goes into the fingerprints that hold for this database alone.
	salt string
}

func newBasis() *basis {
	return &basis{
		namesByOID: namesByOID{map[OID]string{}, map[OID]string{}, map[OID]string{}, map[OID]Name{}},
		tables:     map[OID]*Table{}, rows: map[OID]rowCount{},
		refs: map[typeKey]*TypeRef{}, funcs: map[OID]*Function{}, usedCollations: map[OID]Collation{},
	}
}

// origin is one database in one run of its server. Only within that do OIDs and
// transaction IDs keep their meaning.
type origin struct {
	server   Server
	database OID
	started  string
}

// namesByOID has the names that any table may spell out.
type namesByOID struct {
	schemas, roles, methods map[OID]string
	classes                 map[OID]Name
}

func (n namesByOID) renamedSince(old namesByOID) bool {
	return renamed(old.schemas, n.schemas) || renamed(old.roles, n.roles) || renamed(old.methods, n.methods) || renamed(old.classes, n.classes)
}

func renamed[T comparable](before, after map[OID]T) bool {
	for oid, was := range before {
		if is, ok := after[oid]; ok && is != was {
			return true
		}
	}
	return false
}

// other returns the index or sequence with that OID, or the zero value.
func (b *basis) other(oid OID) relation {
	if i, ok := slices.BinarySearchFunc(b.others, oid, func(r relation, oid OID) int { return cmp.Compare(r.oid, oid) }); ok {
		return b.others[i]
	}
	return relation{}
}

// relationName is zero for a relation that the snapshot does not know.
func (b *basis) relationName(oid OID) Name {
	if t := b.tables[oid]; t != nil {
		return t.Name
	}
	other := b.other(oid)
	return Name{b.schemas[other.schema], other.name}
}

// rowCount counts a relation's catalog rows as sql/tally.sql does, but for that in pg_class.
type rowCount struct{ defaults, constraints, others int32 }

// outside sums the rows of the catalogs that do not stand still.
func (c rowCount) outside(still bulk[bool]) int32 {
	if !still.Defaults {
		c.others += c.defaults
	}
	if !still.Constraints {
		c.others += c.constraints
	}
	return c.others
}

func (b *basis) count(oid OID, more rowCount) {
	c := b.rows[oid]
	b.rows[oid] = rowCount{c.defaults + more.defaults, c.constraints + more.constraints, c.others + more.others}
}

// tallied returns what sql/tally.sql would have given for a relation.
func (b *basis) tallied(oid OID, still bulk[bool]) int32 {
	if b.relationName(oid).IsZero() {
		return b.rows[oid].outside(still)
	}
	return b.rows[oid].outside(still) + 1
}

// total is the sum of tallied over all relations.
func (b *basis) total(still bulk[bool]) int64 {
	total := int64(len(b.tables) + len(b.others))
	for _, c := range b.rows {
		total += int64(c.outside(still))
	}
	return total
}

// owners lists the relations that have catalog rows, some of them twice.
func (b *basis) owners() []OID {
	owners := slices.AppendSeq(slices.Collect(maps.Keys(b.rows)), maps.Keys(b.tables))
	for _, other := range b.others {
		owners = append(owners, other.oid)
	}
	return owners
}

// citation says that a table's description rests on something outside the
// table's own catalog rows, which can change while they do not.
type citation struct {
	table, oid OID
	kind       citationKind
}

type citationKind uint8

const (
	citesRelation citationKind = iota
	citesFunction
	citesCollation
	// citesTypes stands for all that goes into the salt.
	citesTypes
	// citesBound stands for whatever the text of a partition's bound can name.
	citesBound
)

func (b *basis) cite(t *Table, kind citationKind, oid OID) {
	b.citations = push(b.citations, citation{t.OID, oid, kind})
}

// outdated returns the tables that were kept from old, and cite something that
// has changed since.
func (r *reader) outdated(old *basis, changed map[OID]bool) (tables []OID) {
	openBounds := r.boundsMayNameAnything()
	for _, c := range old.citations {
		if changed[c.table] {
			continue
		}
		var holds bool
		switch c.kind {
		case citesRelation:
			holds = !changed[c.oid] || r.relationName(c.oid) == old.relationName(c.oid) && r.other(c.oid) == old.other(c.oid)
		case citesFunction:
			holds = signatureOf(r.funcs[c.oid]) == signatureOf(old.funcs[c.oid])
		case citesCollation:
			holds = r.collations[c.oid] == old.usedCollations[c.oid]
		case citesTypes:
			holds = r.salt == old.salt
		case citesBound:
			holds = r.salt == old.salt && !openBounds
		}
		if !holds {
			tables = append(tables, c.table)
		}
	}
	return tables
}

// boundsMayNameAnything reports whether a partition key may be of a type like
// regclass, whose values are written as the names of other things.
func (r *reader) boundsMayNameAnything() bool {
	holdsOIDs := slices.ContainsFunc(oidTypes, func(oid OID) bool { return r.types[oid] != nil }) || r.types[regclassOID] != nil
	for _, t := range r.tables {
		if t.PartitionKey != nil && (holdsOIDs || t.PartitionKey.Exprs != nil) {
			return true
		}
	}
	return false
}

func signatureOf(f *Function) Signature {
	if f == nil {
		return ""
	}
	return f.Signature
}
