package replication

import (
	"errors"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgoutput"
)

var errOutOfOrder = errors.New("a message came outside its transaction")

// table is one version of a table, as a Relation message described it.
type table struct {
	*pgoutput.Relation
	serial uint64 // orders the descriptions
	// hasNews caches [reporter.hasNews] under the list judgedBy.
	hasNews  bool
	judgedBy *index
}

// judge follows the transactions of one connection's stream, and hands the
// changes of interest to a reporter when they commit. Other changes cost a map
// look-up and no allocation.
type judge struct {
	reporter *reporter
	decoder  pgoutput.Decoder
	tables   map[catalog.OID]*table
	serial   uint64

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
		return 0, j.change(m.Header, m.Relation)
	case *pgoutput.Truncate:
		for oid := range m.Relations() {
			if err := j.change(m.Header, oid); err != nil {
				return 0, err
			}
		}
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
	t := j.lookUp(relation.OID)
	// The same description comes again after ANALYZE, or for each partition.
	if t == nil || t.Name != relation.Name || !slices.Equal(t.Columns, relation.Columns) {
		t = &table{Relation: relation}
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

func (j *judge) change(header pgoutput.Header, oid catalog.OID) error {
	if j.current == nil {
		return errOutOfOrder
	}
	t := j.lookUp(oid)
	if t == nil {
		return fmt.Errorf("a change came for table %d, which was not described", oid)
	}
	if list := j.reporter.list.Load(); t.judgedBy != list {
		t.judgedBy, t.hasNews = list, j.reporter.hasNews(t.Relation)
	}
	if t.hasNews {
		j.current.add(suspect{table: t, operation: operations[header.Kind], xid: header.XID})
	}
	return nil
}

var operations = [...]Operation{
	pgoutput.KindInsert:   Insert,
	pgoutput.KindUpdate:   Update,
	pgoutput.KindDelete:   Delete,
	pgoutput.KindTruncate: Truncate,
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
		if err := j.reporter.report(s.table.Relation, s.operation, commit); err != nil {
			return err
		}
		s.table.hasNews = false // until the list changes
	}
	return nil
}
