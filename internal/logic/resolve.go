package logic

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// resolver turns expressions into terms, with the meaning they have on one side.
type resolver struct {
	*pool
	side
	q    *question
	text typ
	read map[int]*term
	done map[*sqlparse.Node]*term
}

func newResolver(q *question, snapshot *catalog.Snapshot) *resolver {
	s := side{snapshot}
	return &resolver{pool: q.pool, side: s, q: q, text: s.builtin("text"), read: map[int]*term{}, done: map[*sqlparse.Node]*term{}}
}

func (r *resolver) condition(n *sqlparse.Node) *term {
	t := r.adopt(r.term(n), boolType)
	if t.typ.class != booleans {
		return r.unknown("a condition that is not boolean", boolType, t)
	}
	return t
}

func (r *resolver) terms(nodes []*sqlparse.Node, resolve func(*sqlparse.Node) *term) []*term {
	terms := make([]*term, len(nodes))
	for i, n := range nodes {
		terms[i] = resolve(n)
	}
	return terms
}

func (r *resolver) term(n *sqlparse.Node) *term {
	t := r.done[n]
	if t == nil {
		t = r.build(n)
		r.done[n] = t
	}
	return t
}

func (r *resolver) build(n *sqlparse.Node) *term {
	switch n.Op {
	case sqlparse.Column:
		return r.column(r.q.find(n.Text))
	case sqlparse.Null:
		return r.constant(nullValue, typ{})
	case sqlparse.String:
		return r.constant(str(n.Text), typ{})
	case sqlparse.Bool:
		return r.truth(n.Text == "true")
	case sqlparse.Number:
		return r.number(n.Text)
	case sqlparse.And:
		return r.and(r.terms(n.Args, r.condition)...)
	case sqlparse.Or:
		return r.or(r.terms(n.Args, r.condition)...)
	case sqlparse.Not:
		return r.not(r.condition(n.Args[0]))
	case sqlparse.IsTrue:
		return r.test(opIsTrue, r.condition(n.Args[0]))
	case sqlparse.Case:
		return r.caseOf(n.Args)
	case sqlparse.Any, sqlparse.All:
		return r.quantified(n)
	case sqlparse.Unknown:
		return r.unread(n)
	case sqlparse.Value:
		return r.unknown("an expression whose text is missing", typ{})
	default:
		return r.apply(n, r.terms(n.Args, r.term))
	}
}

func (r *resolver) apply(n *sqlparse.Node, args []*term) *term {
	switch n.Op {
	case sqlparse.IsNull, sqlparse.NotNull:
		return r.nullTest(args[0], n.Op == sqlparse.IsNull)
	case sqlparse.Distinct:
		return r.distinct(args[0], args[1])
	case sqlparse.Cast:
		return r.convert(args[0], r.named(n.Type), explicitly)
	case sqlparse.Assign:
		return r.convert(args[0], r.columnType(r.q.find(n.Text)), byAssignment)
	case sqlparse.Collate:
		t := r.adopt(args[0], r.text)
		to := t.typ
		to.collation = r.collation(catalog.Name{Schema: qualifier(n.Schema), Name: n.Text})
		to.collation.strength = 2
		return t.as(to)
	case sqlparse.Array:
		return r.array(args)
	case sqlparse.Hash:
		return r.hashed(args[0], args[1], args[2:])
	case sqlparse.Operator:
		return r.operator(n, args...)
	default:
		return r.function(n, args)
	}
}

func qualifier(schema string) string {
	if schema == "" {
		return "pg_catalog"
	}
	return schema
}

func (r *resolver) columnType(i int) typ {
	if column := r.q.columns[i]; column.Target != nil && (r == r.q.subscriber || column.Type == nil) {
		return r.q.subscriber.typeOf(column.Target, 0)
	} else if r == r.q.subscriber && column.Type != nil && r.snapshot.Type(column.Type.Name) != nil {
		return r.typeOf(column.Type, 0)
	}
	return r.q.sent(i).typ
}

// column returns a column's value on this side.
func (r *resolver) column(i int) *term {
	if t := r.read[i]; t != nil {
		return t
	}
	t := r.q.sent(i)
	if r == r.q.subscriber && r.q.columns[i].Type != nil {
		to := r.columnType(i)
		t = r.convert(t, to, fromStream)
		for ; t.op == opChecked; t = t.args[0] {
			r.q.accepted[i] = append(r.q.accepted[i], r.in(t.args[0], t.set))
		}
		switch sent := r.q.sent(i); {
		case to.class != texts || to.length == 0:
		case sent.typ.padded && !to.padded && sent.typ.length > to.length: // every value is cut, and only padding may be
			r.q.accepted[i] = append(r.q.accepted[i], r.in(r.length(sent), between(zero, whole(int64(to.length)))))
			t = r.left(t, to.length)
		case t.typ.length == 0 || t.typ.length > to.length:
			r.q.accepted[i] = append(r.q.accepted[i], r.in(r.length(t), between(zero, whole(int64(to.length)))))
		}
		if to.class == integers && t.typ.class == decimals {
			r.q.accepted[i] = append(r.q.accepted[i], r.relate(t, equal, r.round(t, 0, towardZero)))
		}
		t = t.as(to)
	}
	r.read[i] = t
	return t
}

func (r *resolver) number(text string) *term {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && n == int64(int32(n)) {
		return r.constant(whole(n), int4Type)
	} else if err == nil {
		return r.constant(whole(n), r.builtin("int8"))
	}
	return r.literal(text, numericType)
}

// literal returns a constant that is written as text.
func (r *resolver) literal(text string, of typ) *term {
	plain := of.plain()
	if v := plain.parse(text); v.state == known {
		return r.constant(v, plain)
	}
	return r.call(&function{name: fmt.Sprintf("constant %q %s", text, of.name), about: "a constant of type " + of.name}, plain)
}

// adopt gives a type to a term that has none.
func (r *resolver) adopt(t *term, of typ) *term {
	switch {
	case t.typ.class != untyped || of.class == untyped:
		return t
	case t.isNull():
		return t.as(of)
	case t.op == opConstant:
		return r.literal(t.value.str, of)
	}
	// The real type is one that compares with this one, so take the widest.
	switch of = of.plain(); of.class {
	case integers:
		of = wholeType
	case floats:
		of = float8Type
	case dates:
		of = r.builtin("timestamp")
	case texts:
		if !of.enum && !of.collation.loose {
			of.collation = r.strongest(t.args...)
		}
	default:
	}
	return r.call(&function{name: "as " + of.signature()}, of, t)
}

// unknown returns a term whose value does not follow from its arguments, as far
// as we know.
func (r *resolver) unknown(about string, result typ, args ...*term) *term {
	return r.call(&function{name: about + signatures(args), about: about, foreign: true, lax: true, nullable: true}, result, args...)
}

func signatures(args []*term) string {
	var b strings.Builder
	for _, arg := range args {
		b.WriteString("\x00" + arg.typ.signature())
	}
	return b.String()
}

func (r *resolver) unread(n *sqlparse.Node) *term {
	var args []*term
	for _, arg := range n.Args {
		i, listed := r.q.position[arg.Text]
		switch {
		case arg.Op == sqlparse.Column && arg.Text == sqlparse.WholeRow:
			for i := range r.q.row.Columns {
				args = append(args, r.column(i))
			}
		case arg.Op != sqlparse.Column || listed && i < len(r.q.row.Columns):
			args = append(args, r.term(arg))
		}
	}
	return r.call(&function{
		name: "text " + n.Text + signatures(args), about: "an expression that was not understood",
		foreign: true, lax: true, nullable: true,
	}, typ{}, args...)
}

// nullTest makes IS NULL and IS NOT NULL, which look into a composite value.
func (r *resolver) nullTest(t *term, wantNull bool) *term {
	absent := r.test(opIsNull, t)
	switch composite := t.typ.class == composites; {
	case composite && wantNull:
		return r.or(absent, r.call(&function{name: "all fields null", about: "IS NULL of a composite value", eval: everyField(true)}, boolType, t))
	case composite:
		return r.and(r.not(absent), r.call(&function{name: "no field null", about: "IS NOT NULL of a composite value", eval: everyField(false)}, boolType, t))
	case wantNull:
		return absent
	}
	return r.not(absent)
}

func (r *resolver) distinct(a, b *term) *term {
	if a.isNull() {
		a, b = b, a
	}
	if b.isNull() {
		return r.not(r.test(opIsNull, a))
	}
	return r.not(r.or(r.test(opIsTrue, r.compare(a, equal, b)), r.and(r.test(opIsNull, a), r.test(opIsNull, b))))
}

// unify converts the results of a CASE or the like to one type.
func (r *resolver) unify(terms []*term) typ {
	var common typ
	for _, t := range terms {
		if t.typ.class > common.class || t.typ.class == common.class && t.typ.bits > common.bits {
			common = t.typ.plain()
		}
	}
	if common.class == untyped && !slices.ContainsFunc(terms, func(t *term) bool { return t.op != opConstant }) {
		common = r.text
	}
	if common.class == texts && !common.enum && !common.collation.loose {
		common.collation = r.strongest(terms...)
	}
	if common.class == integers && slices.ContainsFunc(terms, func(t *term) bool { return t.typ.class == untyped && t.op != opConstant }) {
		common = wholeType
	}
	for i, t := range terms {
		terms[i] = r.convert(r.adopt(t, common), common, explicitly)
	}
	return common
}

func (r *resolver) caseOf(nodes []*sqlparse.Node) *term {
	args := make([]*term, len(nodes))
	var results []*term
	for i, n := range nodes {
		if i%2 == 0 && i+1 < len(nodes) {
			args[i] = r.condition(n)
		} else {
			results = append(results, r.term(n))
		}
	}
	common := r.unify(results)
	for i, result := range results {
		args[min(2*i+1, len(args)-1)] = result
	}
	return r.choose(common, args...)
}
