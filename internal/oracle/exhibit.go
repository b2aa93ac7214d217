package oracle

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/backlog"
)

const exhibitVersion = 1

// Exhibit is what is kept for one incident until it closes. It holds keys of
// rows, and so is private.
type Exhibit struct {
	Version int `json:"version"`
	// Subject is the finding's table, with its column if it has one.
	Subject Table `json:"subject,omitzero"`
	// Seal stands for the subscriber's side of the subject, at first sight.
	Seal string `json:"seal,omitempty"`
	// Publisher and Subscriber are how far each had come at first sight.
	Publisher  Mark `json:"publisher"`
	Subscriber Mark `json:"subscriber"`
	// Repaired is the subscriber's next transaction when the finding was first seen gone.
	Repaired uint32 `json:"repaired,omitempty"`

	// Reproduced is set once a real write has met the fault.
	Reproduced bool `json:"reproduced,omitempty"`
	// Failed has the transactions that the subscription stopped at, oldest first.
	Failed []Mutation `json:"failed,omitempty"`
	// Rerun is the last other mutation that exercises the subject: one that was run
	// by hand, or that waited for the same repair. Borrowed is the last such to wait.
	Rerun    *Mutation   `json:"rerun,omitempty"`
	Borrowed catalog.LSN `json:"borrowed,omitempty"`
	// Lost is set once rows were found not to have arrived. From then on a sample will not do.
	Lost bool `json:"lost,omitempty"`
	// Recopied is set once the table has been copied anew or mended.
	Recopied bool `json:"recopied,omitempty"`
}

// Mark is a moment on one server.
type Mark struct {
	// XID is the first transaction that counts as later.
	XID uint32 `json:"xid"`
	// Inserts and Updates are the server's counts of rows, for the subject.
	Inserts int64 `json:"inserts"`
	Updates int64 `json:"updates"`
}

// Mutation is a sample of a transaction of the publisher.
type Mutation struct {
	diff.Transaction
	Tables []Table `json:"tables"`
}

// Table is a table by the name that was sent, and by what outlasts a rename on
// each side. That is 0 where a side did not have it.
type Table struct {
	Name       catalog.Name `json:"name"`
	Publisher  catalog.OID  `json:"publisher,omitempty"`
	Subscriber catalog.OID  `json:"subscriber,omitempty"`
	Columns    []Column     `json:"columns,omitempty"`
	// Counts has all of a transaction's changes to it, and Rows a few of them.
	Counts map[catalog.Operation]int `json:"operations,omitempty"`
	Rows   []Row                     `json:"rows,omitempty"`
	// Keyless is set if the rows' keys are whole rows, of which there can be several alike.
	Keyless bool `json:"keyless,omitempty"`
}

// Column is to a column what [Table] is to a table.
type Column struct {
	Name       string `json:"name"`
	Publisher  int16  `json:"publisher,omitempty"`
	Subscriber int16  `json:"subscriber,omitempty"`
}

// Row is one change. Its maps go by the names of its table's columns.
type Row struct {
	Operation catalog.Operation        `json:"operation"`
	Key       map[string]backlog.Value `json:"key"`
	// Digests stand for the values that were sent, and are empty for NULL.
	Digests map[string]string `json:"digests,omitempty"`
}

// Encode returns the stored form.
func (e *Exhibit) Encode() []byte {
	data, _ := json.Marshal(e) // its types cannot fail
	return data
}

// Decode reads what [Exhibit.Encode] wrote. No data is an exhibit yet to be begun.
func Decode(data []byte) (*Exhibit, error) {
	e := &Exhibit{}
	if len(data) == 0 {
		return e, nil
	}
	// The decoder's own error could quote a key.
	if err := json.Unmarshal(data, e); err != nil || e.Version != exhibitVersion {
		return nil, fmt.Errorf("the exhibit is damaged, or not of version %d", exhibitVersion)
	}
	return e, nil
}

// Merge takes in what another process has added to the same exhibit meanwhile.
func (e *Exhibit) Merge(other *Exhibit) {
	e.Reproduced, e.Lost, e.Recopied = e.Reproduced || other.Reproduced, e.Lost || other.Lost, e.Recopied || other.Recopied
	if e.Rerun = cmp.Or(e.Rerun, other.Rerun); other.Version != 0 {
		e.Publisher.XID = older(e.Publisher.XID, other.Publisher.XID)
	}
	for _, m := range other.Failed {
		if !e.has(m.LSN) {
			e.Failed = append(e.Failed, m)
		}
	}
}

func (e *Exhibit) has(at catalog.LSN) bool {
	return slices.ContainsFunc(e.Failed, func(m Mutation) bool { return m.LSN == at })
}

// identify returns a table and some of its columns as both sides have them now.
func (s *Session) identify(name catalog.Name, columns ...string) Table {
	t := Table{Name: name, Columns: make([]Column, len(columns))}
	pub, sub := s.Link.Publisher.Table(name), s.Link.Subscriber.Table(name)
	t.Publisher, t.Subscriber = oidOf(pub), oidOf(sub)
	for i, column := range columns {
		t.Columns[i] = Column{column, numberOf(pub, column), numberOf(sub, column)}
	}
	return t
}

func oidOf(t *catalog.Table) catalog.OID {
	if t == nil {
		return 0
	}
	return t.OID
}

func numberOf(t *catalog.Table, column string) int16 {
	if t == nil || t.Column(column) == nil {
		return 0
	}
	return t.Column(column).Number
}

// nameNow follows the table through renames. The subscriber's word counts first,
// as its rows are the ones to read back.
func (s *Session) nameNow(t Table) catalog.Name {
	for _, own := range s.Link.Subscriber.Tables {
		if own.OID == t.Subscriber && s.Link.Publisher.Table(own.Name) != nil {
			return own.Name
		}
	}
	for _, own := range s.Link.Publisher.Tables {
		if own.OID == t.Publisher {
			return own.Name
		}
	}
	return t.Name
}

// nameIn follows a column of the table through renames.
func (t Table) nameIn(m diff.Mirror, c Column) string {
	for _, own := range m.To.Columns {
		if m.To.OID == t.Subscriber && own.Number == c.Subscriber && m.From.Column(own.Name) != nil {
			return own.Name
		}
	}
	for _, own := range m.From.Columns {
		if m.From.OID == t.Publisher && own.Number == c.Publisher {
			return own.Name
		}
	}
	return c.Name
}
