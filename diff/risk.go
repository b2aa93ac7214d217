package diff

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/logic"
	"github.com/schemalag/schemalag/internal/values"
)

// Proof is how surely a real change sets a finding off.
type Proof int8

// The degrees of proof.
const (
	// Unproved changes are not known to do any harm.
	Unproved Proof = iota
	// Suspected ones may. That counts only if the subscription is known to have
	// stopped at their transaction, and nothing in it is certain.
	Suspected
	// Certain ones do.
	Certain
)

func proofIf(condition bool, proof Proof) Proof {
	if condition {
		return proof
	}
	return Unproved
}

// Fault is what a risk makes of one change.
type Fault struct {
	Proof Proof
	// Error is PostgreSQL's message with the value left out, where it depends on the value.
	Error string
}

// test judges a change, given its values in the risk's columns.
type test func(row []catalog.Value, change catalog.Change) Fault

// Risk tells the changes of one table that set a finding off.
type Risk struct {
	Table catalog.Name
	// Finding is what such a change shows. It need not be among the link's: a
	// value can settle what the catalogs left open.
	Finding Finding
	// Provable is set where a change can be [Certain] to set it off.
	Provable bool

	operations catalog.Operations
	columns    []string
	prepare    func() test
	// keyToo is set where the old key's values are read as well as the new row's.
	keyToo bool
	// bytes is set where it is the binary form of the value that fails.
	bytes bool
	// seal stands for the subscriber's table as it was judged.
	seal string
}

var (
	rowWrites  = catalog.Operations{Insert: true, Update: true}
	rowLookups = catalog.Operations{Update: true, Delete: true}
)

// Bind returns a function that judges changes of that shape, or nil if they lack
// a column that it needs. The function must not be called concurrently, and
// does not allocate for a harmless number or string. Evaluating a constraint, and
// parsing a date, an array or JSON, may.
func (r *Risk) Bind(shape *catalog.Shape) func(catalog.Change) Fault {
	places := make([]int, len(r.columns))
	for i, name := range r.columns {
		if places[i] = slices.IndexFunc(shape.Columns, func(c catalog.ShapeColumn) bool { return c.Name == name }); places[i] < 0 {
			return nil
		}
	}
	judge, row := r.prepare(), make([]catalog.Value, len(places))
	over := func(all []catalog.Value, change catalog.Change) Fault {
		if len(places) > 0 && len(all) != len(shape.Columns) {
			return Fault{}
		}
		for i, place := range places {
			row[i] = all[place]
		}
		return judge(row, change)
	}
	return func(change catalog.Change) (fault Fault) {
		if r.operations.Has(change.Operation) {
			fault = over(change.New, change)
		}
		if r.keyToo && fault.Proof == Unproved {
			fault = over(change.Old, change)
		}
		return fault
	}
}

func (p *path) risk(f Finding, operations catalog.Operations, columns []string, prepare func() test) *Risk {
	r := &Risk{Table: p.from.Name, Finding: f, Provable: true, operations: operations, columns: columns, prepare: prepare}
	p.remarks++
	// Until a table's copy is done, the apply worker passes over its changes.
	if t := p.subscribed[p.from.Name]; t != nil && copied(t) {
		r.seal = p.seal(p.to)
		p.result.Risks = append(p.result.Risks, r)
	}
	return r
}

// riskOfOperation is for findings that every such change sets off, if it is sure
// to reach the table in question.
func (p *path) riskOfOperation(f Finding, operations catalog.Operations, sure bool) {
	fault := Fault{Proof: max(Suspected, proofIf(sure, Certain))}
	p.risk(f, operations, nil, func() test { return func([]catalog.Value, catalog.Change) Fault { return fault } }).Provable = sure
}

// suspect is for findings that nothing but a halt can confirm.
func (p *path) suspect(f Finding, operations catalog.Operations) {
	p.riskOfOperation(f, operations, false)
}

// riskOfValue reads a column's values as the subscriber's type would.
func (p *path) riskOfValue(f Finding, column string, sent, kept values.Set, trips func(values.Result) bool) {
	r := p.risk(f, rowWrites, []string{column}, func() test {
		reader := values.NewReader(sent, kept, values.Wire{})
		return func(row []catalog.Value, _ catalog.Change) Fault {
			if row[0].Text == nil {
				return Fault{}
			}
			result := reader.Text(row[0].Text)
			if trips(result) {
				return Fault{Certain, result.Redacted}
			}
			return Fault{Proof: proofIf(result.Outcome == values.Unknown && f.Impact == Halts, Suspected)}
		}
	})
	r.keyToo = f.Impact == Halts
}

// riskOfBytes is for a binary subscription, whose values are seen here as text.
func (p *path) riskOfBytes(f Finding, column string, always bool) {
	proof := max(Suspected, proofIf(always, Certain))
	r := p.risk(f, rowWrites, []string{column}, func() test {
		return func(row []catalog.Value, _ catalog.Change) Fault {
			return Fault{Proof: proofIf(row[0].Text != nil, proof)}
		}
	})
	r.keyToo, r.bytes, r.Provable = true, true, always
}

// riskOfRow evaluates a requirement of the subscriber on each new row.
func (p *path) riskOfRow(f Finding, requirement logic.Expr) {
	// After an UPDATE, a column that is not sent has its old value, not its default.
	readsOwn := slices.ContainsFunc(requirement.Columns(), func(name string) bool {
		c := p.to.Column(name)
		return c != nil && !p.receives(name) && (!c.Computed() || slices.ContainsFunc(c.Default.Columns, func(n string) bool { return !p.receives(n) }))
	})
	// A trigger may mend the row, or drop it, before the requirement is checked.
	proof := max(Suspected, proofIf(!p.rewrites(p.to), Certain))
	evaluator := p.row(p.from.Table).Compile(p.stored(requirement))
	var columns []string
	var places []int
	for i, name := range evaluator.Columns() {
		if p.from.sends(p.from.Column(name)) {
			columns, places = append(columns, name), append(places, i)
		}
	}
	p.risk(f, rowWrites, columns, func() test {
		data := make([]logic.Datum, len(evaluator.Columns()))
		return func(row []catalog.Value, change catalog.Change) Fault {
			for i, value := range row {
				data[places[i]] = logic.Datum{Present: !value.Unchanged, Null: value.IsNull(), Text: value.Text}
			}
			switch truth := evaluator.Eval(data); {
			case readsOwn && change.Operation == catalog.Update, truth == logic.EvalUnknown:
				return Fault{Proof: Suspected}
			case truth == logic.EvalFalse:
				return Fault{Proof: proof}
			}
			return Fault{}
		}
	}).Provable = proof == Certain
}

// rewrites reports whether the apply worker runs a BEFORE trigger on the rows of
// a subscriber's table, or of a partition of it.
func (p *path) rewrites(t *catalog.Table) bool {
	return slices.ContainsFunc(p.sub.partitions[t.Name], p.rewrites) || slices.ContainsFunc(t.Triggers, func(trigger catalog.Trigger) bool {
		return trigger.Before && trigger.PerRow && (trigger.On.Insert || trigger.On.Update) &&
			(trigger.Fires == catalog.FiresAlways || trigger.Fires == catalog.FiresOnReplica)
	})
}

// PastRisks returns the risks for changes that the publisher made in the past, to
// the one table of shaped, a snapshot from [catalog.Describe]. Its catalog may
// have been different then, so nothing is taken for granted of the rows. The
// subscriber's expressions in wanted would make the risks complete.
func (l Link) PastRisks(shaped *catalog.Snapshot) (risks []*Risk, wanted []*catalog.Expr) {
	past := *shaped
	past.Publications = nil
	for _, name := range l.Sends() {
		past.Publications = append(past.Publications, &catalog.Publication{
			Name: name, AllTables: true, Operations: catalog.Operations{Insert: true, Update: true, Delete: true, Truncate: true},
		})
	}
	l.Publisher, l.Earlier = &past, nil
	c := newComparison(l)
	c.tables()
	for _, r := range c.result.Risks {
		// Text stands in for users' types, and says nothing of their bytes.
		if r.Finding.Impact.Worse(Diverges) && (!r.bytes || past.Tables[0].Column(r.columns[0]).Type.SQL != "text") {
			risks = append(risks, r)
		}
	}
	return risks, c.result.Wanted[Subscriber]
}
