package replication

import (
	"errors"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgoutput"
)

var errOutOfOrder = errors.New("a message came outside its transaction")

// table is one version of a table, as a Relation message described it.
type table struct {
	*catalog.Shape
	serial uint64 // orders the descriptions
	// concerns has an entry for each of the lists judgedBy that has any interest in the table.
	concerns []concern
	judgedBy *lists
}

// concern caches [reporter.hasNews] and the table's inspector, under one list.
type concern struct {
	list    *index
	hasNews bool
	inspect Inspector
}

func (t *table) inspected() bool {
	return slices.ContainsFunc(t.concerns, func(c concern) bool { return c.inspect != nil })
}

// judge follows the transactions of one connection's stream, and hands the
// changes of interest to a reporter when they commit. Other changes cost a map
// look-up and no allocation.
type judge struct {
	reporter *reporter
	decoder  pgoutput.Decoder
	tables   map[catalog.OID]*table
	serial   uint64
	rows     rows
	emptied  []catalog.Name // reused for each TRUNCATE

	current  *transaction // nil between transactions and between streamed blocks
	whole    transaction  // reused for each one that is sent after its commit
	streamed map[uint32]*transaction
}

func newJudge(r *reporter) *judge {
	return &judge{reporter: r, tables: map[catalog.OID]*table{}, streamed: map[uint32]*transaction{}}
}

// handle takes one pgoutput message. If that is a commit, it returns where the commit ends.
func (j *judge) handle(data []byte) (catalog.LSN, error) {
	message, err := j.decoder.Decode(data)
	if err != nil {
		return 0, err
	}
	switch m := message.(type) {
	case *pgoutput.Change:
		return 0, j.change(m)
	case *pgoutput.Truncate:
		return 0, j.truncate(m)
	case *pgoutput.Relation:
		return 0, j.describe(m)
	case *pgoutput.Begin:
		j.whole = transaction{xid: m.XID}
		j.current = &j.whole
	case *pgoutput.Commit:
		return m.EndLSN, j.commit(m)
	case *pgoutput.StreamStart:
		if m.First {
			j.streamed[m.XID] = &transaction{xid: m.XID, tables: map[catalog.OID]*table{}}
		}
		j.current = j.streamed[m.XID]
	case *pgoutput.StreamStop:
		j.current = nil
	case *pgoutput.StreamAbort:
		if m.SubXID == m.XID {
			delete(j.streamed, m.XID)
		} else if t := j.streamed[m.XID]; t != nil {
			t.rollBack(m.SubXID)
		}
	case *pgoutput.Prepare, *pgoutput.RollbackPrepared:
		return 0, errors.New("a two-phase message came, though none was asked for")
	}
	return 0, nil
}

// lookUp returns the newest description that the current transaction may rely on, or nil.
func (j *judge) lookUp(oid catalog.OID) *table {
	if t := j.current.tables[oid]; t != nil {
		return t
	}
	return j.tables[oid]
}

func (j *judge) describe(relation *pgoutput.Relation) error {
	if j.current == nil {
		return errOutOfOrder
	}
	t, shape := j.lookUp(relation.OID), shapeOf(relation)
	// The same description comes again after ANALYZE, or for each partition.
	if t == nil || t.Table != shape.Table || t.Identity != shape.Identity || !slices.Equal(t.Columns, shape.Columns) {
		t = &table{Shape: shape}
	}
	j.serial++
	t.serial = j.serial
	if j.current.tables != nil {
		j.current.tables[relation.OID] = t
	} else {
		j.tables[relation.OID] = t
	}
	return nil
}

// touch returns the table of a change, which becomes a suspect for each list that lacks some of it.
func (j *judge) touch(header pgoutput.Header, oid catalog.OID) (*table, error) {
	if j.current == nil {
		return nil, errOutOfOrder
	}
	t := j.lookUp(oid)
	if t == nil {
		return nil, errNotDescribed(oid)
	}
	if all := j.reporter.lists.Load(); t.judgedBy != all {
		t.judgedBy, t.concerns = all, nil
		for _, list := range *all {
			if c := (concern{list, j.reporter.hasNews(list, t.Shape), list.inspector(t.Shape)}); c.hasNews || c.inspect != nil {
				t.concerns = append(t.concerns, c)
			}
		}
	}
	for _, c := range t.concerns {
		if c.hasNews {
			j.current.add(suspect{subject{list: c.list.id, table: t}, operations[header.Kind], header.XID})
		}
	}
	return t, nil
}

func (j *judge) change(m *pgoutput.Change) error {
	t, err := j.touch(m.Header, m.Relation)
	if err != nil || !t.inspected() {
		return err
	}
	change, err := j.rows.change(t.Shape, m)
	if err == nil {
		j.inspect(t, change, m.XID)
	}
	return err
}

func (j *judge) truncate(m *pgoutput.Truncate) error {
	j.emptied = j.emptied[:0]
	for oid := range m.Relations() {
		t, err := j.touch(m.Header, oid)
		if err != nil {
			return err
		}
		j.emptied = append(j.emptied, t.Table)
	}
	for oid := range m.Relations() {
		if t := j.lookUp(oid); t.inspected() {
			j.inspect(t, catalog.Change{Shape: t.Shape, Operation: catalog.Truncate, With: j.emptied}, m.XID)
		}
	}
	return nil
}

func (j *judge) inspect(t *table, change catalog.Change, xid uint32) {
	for _, c := range t.concerns {
		if c.inspect == nil {
			continue
		}
		for _, key := range c.inspect(change) {
			if key != "" && j.reporter.wants(c.list, key) {
				j.current.add(suspect{subject{c.list.id, t, key}, change.Operation, xid})
			}
		}
	}
}

func (j *judge) commit(m *pgoutput.Commit) error {
	t := j.current
	if m.Kind == pgoutput.KindStreamCommit {
		t = j.streamed[m.XID]
		delete(j.streamed, m.XID)
	}
	if t == nil {
		return errOutOfOrder
	}
	j.current = nil
	for oid, described := range t.tables {
		if known := j.tables[oid]; known == nil || known.serial < described.serial {
			j.tables[oid] = described
		}
	}
	for _, s := range t.suspects {
		commit := Commit{XID: t.xid, LSN: m.LSN, EndLSN: m.EndLSN, Time: m.Time.Time()}
		if err := j.reporter.report(s, commit); err != nil {
			return err
		}
		for i, c := range s.table.concerns {
			if s.key == "" && c.list.id == s.list && m.LSN >= c.list.from {
				s.table.concerns[i].hasNews = false // until the lists change
			}
		}
	}
	return nil
}
