package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
)

// A table is read again if one of its catalog rows is new, which shows in the
// row's xmin; if one has gone, which shows in their number; or if something that
// it cites has changed. Whatever is no part of a table is always read.

const (
	// maxTransactions keeps well within the range in which transaction IDs compare.
	maxTransactions = 1 << 30
	// maxPasses bounds how often changed tables may turn up further ones.
	maxPasses = 3
	// Once more than manyChanged relations and half of all have changed, it is quicker to read all.
	manyChanged = 500
)

// Reread is [Read], but reads only the tables that have changed since previous.
// It never changes previous, and shares the other tables with it, the text of
// their expressions included. It reads everything if previous is nil, came from
// a file or another database, or is older than the server's last start.
//
// Unlike Read, it also hashes the catalogs as a probe does, so that the next
// Reread or [Follow] need not search those that have stood still.
func Reread(ctx context.Context, conn *pgx.Conn, previous *Snapshot) (*Snapshot, error) {
	return read(ctx, conn, func(r *reader) error {
		if _, err := r.digest(); err != nil {
			return err
		}
		if done, err := r.update(previous); done || err != nil {
			return err
		}
		return run(r.readTables, r.readRest)
	})
}

func (r *reader) follows(old *basis) bool {
	return old != nil && r.origin == old.origin && !r.renamedSince(old.namesByOID) &&
		old.horizon <= r.horizon && r.horizon-old.horizon < maxTransactions
}

// update completes the snapshot from previous, which may be nil, and what has changed.
// Or it reports that it cannot, and leaves the reader ready to read all tables.
func (r *reader) update(previous *Snapshot) (done bool, err error) {
	if err := run(r.server, r.names); err != nil || previous == nil || !r.follows(previous.basis) {
		return false, err
	}
	old := previous.basis
	changed, err := r.changes(old)
	if changed == nil {
		return false, err
	}
	for range maxPasses {
		if len(changed) > max(manyChanged, (len(old.tables)+len(old.others))/2) {
			break
		}
		pass := r.keeping(old, changed)
		if err := pass.readTables(); err != nil || pass.keptRefsDiffer {
			return false, err
		}
		outdated := pass.outdated(old, changed)
		if len(outdated) == 0 {
			pass.useCited()
			return true, pass.readRest()
		}
		for _, oid := range outdated {
			changed[oid] = true
		}
	}
	return false, nil
}

// changes returns the relations whose catalog rows may differ from those of old,
// or nil if that does not tell all.
func (r *reader) changes(old *basis) (map[OID]bool, error) {
	var total int64
	var written []OID
	var builtInChanged bool
	r.Still = same(r.sums, old.sums)
	if err := r.each("census", []any{&total, &written, &builtInChanged}, func() {}, uint32(old.horizon)); err != nil || builtInChanged {
		return nil, err
	}
	changed := map[OID]bool{0: true} // the owner of domains' constraints
	for _, oid := range written {
		changed[oid] = true
	}
	// The other relations cannot have gained a row, so one sum shows if any has lost one.
	rows, err := r.within(changed).tally()
	if err != nil {
		return nil, err
	}
	for oid := range changed {
		total += int64(old.tallied(oid, r.Still) - rows[oid])
	}
	if total == old.total(r.Still) {
		return changed, nil
	}
	if rows, err = r.tally(); err != nil {
		return nil, err
	}
	for _, oid := range old.owners() {
		if rows[oid] != old.tallied(oid, r.Still) {
			changed[oid] = true
		}
	}
	return changed, nil
}

// within returns the session, narrowed to some relations.
func (s *session) within(relations map[OID]bool) *session {
	narrowed := *s
	narrowed.scope = slices.Sorted(maps.Keys(relations))
	return &narrowed
}

func (s *session) tally() (map[OID]int32, error) {
	rows := map[OID]int32{}
	var oid uint32
	var n int64
	return rows, s.each("tally", []any{&oid, &n}, func() { rows[OID(oid)] = int32(n) })
}

// keeping returns a reader for the changed relations, which has all others from old.
func (r *reader) keeping(old *basis, changed map[OID]bool) *reader {
	next := newReader(r.within(changed), r.snap)
	next.origin, next.horizon, next.sums, next.namesByOID = r.origin, r.horizon, r.sums, r.namesByOID
	next.collations, next.superusers = r.collations, r.superusers
	next.tables, next.rows = maps.Clone(old.tables), maps.Clone(old.rows)
	for oid := range changed {
		delete(next.tables, oid)
		delete(next.rows, oid)
	}
	next.others = slices.DeleteFunc(slices.Clone(old.others), func(other relation) bool { return changed[other.oid] })
	next.sorted = slices.DeleteFunc(slices.Clone(old.sorted), func(t *Table) bool { return changed[t.OID] })
	next.citations = slices.DeleteFunc(slices.Clone(old.citations), func(c citation) bool { return changed[c.table] })
	next.keptRefs = refsOf(next.sorted, old.refs)
	maps.Copy(next.refs, next.keptRefs)
	return next
}

// refsOf returns those of refs that the tables hold.
func refsOf(tables []*Table, refs map[typeKey]*TypeRef) map[typeKey]*TypeRef {
	held := map[*TypeRef]bool{}
	for _, t := range tables {
		for i := range t.Columns {
			held[t.Columns[i].Type] = true
		}
		for i := range t.Indexes {
			for k := range t.Indexes[i].Keys {
				held[t.Indexes[i].Keys[k].Type] = true
			}
		}
	}
	refs = maps.Clone(refs)
	maps.DeleteFunc(refs, func(_ typeKey, ref *TypeRef) bool { return !held[ref] })
	return refs
}

// useCited lists the functions and collations that the kept tables use.
func (r *reader) useCited() {
	for _, c := range r.citations {
		switch c.kind {
		case citesFunction:
			r.function(c.oid)
		case citesCollation:
			r.collation(c.oid)
		default:
		}
	}
}
