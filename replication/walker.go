package replication

import (
	"errors"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgoutput"
)

// walker shows a visitor a stream in which transactions come whole.
type walker struct {
	visitor  Visitor
	until    catalog.LSN
	maxBytes int64

	result Backlog
	// visitorErr is kept apart, since it may look like one of the stream's own.
	visitorErr error

	decoder pgoutput.Decoder
	shapes  map[catalog.OID]*catalog.Shape
	rows    rows
	emptied []catalog.Name // reused for each TRUNCATE

	current Commit // zero between transactions
	// announced is set once the visitor has heard of it, and applied if it never will.
	announced, applied bool
}

// handle takes one pgoutput message. If that ends a transaction, it returns where.
func (w *walker) handle(data []byte) (catalog.LSN, error) {
	message, err := w.decoder.Decode(data)
	if err != nil {
		return 0, err
	}
	switch m := message.(type) {
	case *pgoutput.Commit:
		if m.Kind == pgoutput.KindCommitPrepared {
			return m.EndLSN, nil
		}
		return m.EndLSN, w.end(m.EndLSN)
	case *pgoutput.Prepare:
		return m.EndLSN, w.end(m.EndLSN)
	case *pgoutput.RollbackPrepared:
		return m.EndLSN, nil
	case *pgoutput.Begin:
		return 0, w.begin(m)
	case *pgoutput.Relation:
		w.shapes[m.OID] = shapeOf(m)
	case *pgoutput.Change:
		if wanted, err := w.admit(len(data)); !wanted {
			return 0, err
		}
		return 0, w.change(m)
	case *pgoutput.Truncate:
		if wanted, err := w.admit(len(data)); !wanted {
			return 0, err
		}
		return 0, w.truncate(m)
	case *pgoutput.StreamStart, *pgoutput.StreamStop, *pgoutput.StreamAbort:
		return 0, errors.New("a transaction came in progress, though that was not asked for")
	}
	return 0, nil
}

func (w *walker) begin(m *pgoutput.Begin) error {
	if m.LSN >= w.until {
		return errArrived
	}
	w.current = Commit{XID: m.XID, LSN: m.LSN, Time: m.Time.Time(), Prepared: m.Kind == pgoutput.KindBeginPrepare, GID: string(m.GID)}
	// A copy of a slot does not know what was sent at PREPARE, and repeats it at COMMIT PREPARED.
	w.announced, w.applied = false, w.current.Prepared && m.LSN < w.result.From
	if w.current.Prepared && !w.applied {
		return w.announce()
	}
	return nil
}

func (w *walker) announce() error {
	if w.announced {
		return nil
	}
	w.announced = true
	w.result.Transactions++
	return visit(w, w.visitor.Begin, w.current)
}

// admit counts a change of that size, and reports whether it is to be visited.
func (w *walker) admit(size int) (bool, error) {
	switch {
	case w.current.LSN == 0:
		return false, errOutOfOrder
	case w.applied:
		return false, nil
	case w.result.Bytes >= w.maxBytes:
		return false, errByteLimit
	}
	w.result.Bytes += int64(size)
	err := w.announce()
	return err == nil, err
}

func (w *walker) change(m *pgoutput.Change) error {
	shape := w.shapes[m.Relation]
	if shape == nil {
		return errNotDescribed(m.Relation)
	}
	change, err := w.rows.change(shape, m)
	if err != nil {
		return err
	}
	w.result.Changes++
	return visit(w, w.visitor.Change, change)
}

func (w *walker) truncate(m *pgoutput.Truncate) error {
	w.emptied = w.emptied[:0]
	for oid := range m.Relations() {
		if w.shapes[oid] == nil {
			return errNotDescribed(oid)
		}
		w.emptied = append(w.emptied, w.shapes[oid].Table)
	}
	for oid := range m.Relations() {
		w.result.Changes++
		if err := visit(w, w.visitor.Change, catalog.Change{Shape: w.shapes[oid], Operation: catalog.Truncate, With: w.emptied}); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) end(end catalog.LSN) error {
	commit := w.current
	if commit.LSN == 0 {
		return errOutOfOrder
	}
	commit.EndLSN, w.current, w.result.To = end, Commit{}, max(w.result.To, end)
	if !w.announced {
		return nil
	}
	return visit(w, w.visitor.Commit, commit)
}

func visit[T any](w *walker, function func(T) error, value T) error {
	if function != nil {
		w.visitorErr = function(value)
	}
	return w.visitorErr
}
