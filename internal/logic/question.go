package logic

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// question holds the terms of one call of a [Row]'s method.
type question struct {
	*pool
	row                   *Row
	publisher, subscriber *resolver
	// columns are the row's, and then those that only an expression names.
	columns  []Column
	position map[string]int
	// accepted has, for a column, what the subscriber's type asks of its values.
	accepted map[int][]*term
	// judging is set where values that the subscriber's types refuse are left out.
	judging  bool
	resolved map[*sqlparse.Node]*term
	sources  []source
	budget   budget
}

// source is a fact that may not have been resolved yet.
type source struct {
	expr    Expr
	columns []string
}

// fact is a condition that is never FALSE on a row, and raises no error.
type fact struct {
	*term
	// assumed marks what the subscriber's types ask, and NOT NULL.
	assumed bool
}

func newQuestion(row *Row) *question {
	q := &question{
		pool: &pool{ids: map[string]int{}, lemmas: map[int][]*term{}}, row: row, columns: slices.Clip(row.Columns),
		position: map[string]int{}, accepted: map[int][]*term{}, resolved: map[*sqlparse.Node]*term{}, budget: maxSteps,
	}
	for i, column := range row.Columns {
		q.position[column.Name] = i
	}
	publisher := cmp.Or(row.Publisher, &catalog.Snapshot{})
	q.publisher, q.subscriber = newResolver(q, publisher), newResolver(q, cmp.Or(row.Subscriber, publisher))
	return q
}

func (q *question) utf8() bool { return q.publisher.utf8() && q.subscriber.utf8() }

func (q *question) find(name string) int {
	i, ok := q.position[name]
	if !ok {
		i = len(q.columns)
		q.position[name], q.columns = i, append(q.columns, Column{Name: name})
	}
	return i
}

// sent returns a column as the publisher has it.
func (q *question) sent(i int) *term {
	column := q.columns[i]
	t := &term{op: opColumn, column: i, typ: q.publisher.typeOf(column.Type, 0)}
	if column.Type == nil {
		t.typ, t.foreign = q.subscriber.typeOf(column.Target, 0), "the value of column "+column.Name
	}
	return q.finish(t, strconv.Itoa(i))
}

// factsAbout returns the facts that are connected to some columns, the nearest
// first, with all the columns that they bring in.
func (q *question) factsAbout(columns []int) ([]fact, []int) {
	if q.sources == nil {
		for _, check := range q.row.Checks {
			q.sources = append(q.sources, source{check, check.Columns()})
		}
		for _, holds := range q.row.Holds {
			for _, part := range splitAnd(holds.tree()) {
				q.sources = append(q.sources, source{IsTrue(Expr{part}), part.Columns()})
			}
		}
	}
	var facts []fact
	columns = slices.Clone(columns)
	taken := map[*term]bool{}
	take := func(column int) {
		for _, s := range q.sources {
			if column >= 0 && !slices.Contains(s.columns, q.columns[column].Name) && !slices.Contains(s.columns, sqlparse.WholeRow) ||
				column < 0 && len(s.columns) > 0 {
				continue
			}
			for _, part := range q.resolve(s.expr) {
				reads := part.columns()
				if taken[part] || len(reads) > 0 && !slices.Contains(reads, column) {
					continue
				}
				taken[part], facts = true, append(facts, fact{part, isNotNull(part)})
				columns = append(columns, slices.DeleteFunc(reads, func(i int) bool { return slices.Contains(columns, i) })...)
			}
		}
	}
	take(-1)
	for i := 0; i < len(columns); i++ {
		take(columns[i])
		if q.judging && q.columns[columns[i]].Target != nil {
			q.subscriber.column(columns[i])
		}
		for _, t := range q.accepted[columns[i]] {
			facts = append(facts, fact{t, true})
		}
	}
	return facts, columns
}

// resolve returns the parts of a fact. On a row that passes, none was FALSE, so
// all were evaluated.
func (q *question) resolve(e Expr) []*term {
	t := q.resolved[e.node]
	if t == nil {
		t = q.publisher.condition(e.tree())
		q.resolved[e.node] = t
	}
	return t.conjuncts()
}

func splitAnd(n *sqlparse.Node) []*sqlparse.Node {
	if n.Op != sqlparse.And {
		return []*sqlparse.Node{n}
	}
	var parts []*sqlparse.Node
	for _, arg := range n.Args {
		parts = append(parts, splitAnd(arg)...)
	}
	return parts
}

func isNotNull(t *term) bool {
	if t.op == opIsTrue {
		t = t.args[0]
	}
	return t.op == opNot && t.args[0].op == opIsNull && t.args[0].args[0].op == opColumn
}
