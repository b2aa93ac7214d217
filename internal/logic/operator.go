package logic

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/internal/sqlparse"
)

var comparisons = map[string]order{
	"<": less, "<=": less | equal, "=": equal, "<>": less | greater, ">=": equal | greater, ">": greater,
}

func (r *resolver) operator(n *sqlparse.Node, args ...*term) *term {
	a, b := args[0], args[len(args)-1]
	var t *term
	switch o := comparisons[n.Text]; {
	case o != 0 && len(args) == 2 && (n.Schema == "" || a.typ.collation.loose && b.typ.name == a.typ.name):
		return r.compare(a, o, b)
	case n.Schema != "":
		return r.unknown(fmt.Sprintf("operator %s.%s", n.Schema, n.Text), typ{}, args...)
	case len(args) == 1 && n.Text == "-" && a.typ.numeric():
		t = r.arithmetic(r.constant(zero, a.typ.plain()), "-", a)
	case len(args) == 1 && n.Text == "@":
		t = r.abs(a)
	case len(args) == 1:
	case a.typ.class == arrays:
		t = r.arrayOperator(a, n.Text, r.adopt(b, a.typ))
	case a.typ.class == jsons:
		t = r.jsonOperator(a, n.Text, r.adopt(b, r.text))
	case a.typ.numeric() || b.typ.numeric():
		t = r.arithmetic(r.adopt(a, b.typ), n.Text, r.adopt(b, a.typ))
	case a.typ.class == texts || b.typ.class == texts:
		t = r.textOperator(r.adopt(a, r.text), n.Text, r.adopt(b, r.text))
	}
	if t != nil {
		return t
	}
	// Built-in operators are strict, but for that which joins arrays.
	return r.call(&function{name: n.Text + signatures(args), about: "operator " + n.Text, lax: n.Text == "||", nullable: true}, typ{}, args...)
}

// compare makes one of the six comparisons.
func (r *resolver) compare(a *term, o order, b *term) *term {
	a, b = r.adopt(a, b.typ), r.adopt(b, a.typ)
	ordering := o != equal && o != less|greater
	switch x, y := &a.typ, &b.typ; {
	case x.class == texts && y.class == texts:
		c := r.strongest(a, b)
		if x.collation.loose {
			c = x.collation
		}
		if x.enum && ordering {
			a, b = r.rank(a, x.labels), r.rank(b, x.labels)
		} else if !x.enum && (c.loose || ordering) {
			a, b = r.sortKey(a, c), r.sortKey(b, c)
		}
	case x.class == instants && y.dated():
		b = r.convert(b, x.plain(), explicitly)
	case y.class == instants && x.dated():
		a = r.convert(a, y.plain(), explicitly)
	case x.class == floats && y.exact():
		b = r.convert(b, float8Type, explicitly)
	case y.class == floats && x.exact():
		a = r.convert(a, float8Type, explicitly)
	case x.class != y.class && (!x.exact() || !y.exact()) && (!x.dated() || !y.dated()), !x.ordered() && ordering && x.class != opaque:
		// The order of these may rest on a collation or on an enum's labels.
		name := fmt.Sprint("compare ", o, signatures([]*term{a, b}), r.text.collation.name)
		return r.call(&function{name: name, about: "a comparison of " + x.name + " with " + y.name}, boolType, a, b)
	}
	return r.relate(a, o, b)
}

// rank returns the position of an enum's label.
func (r *resolver) rank(t *term, labels []string) *term {
	return r.call(&function{
		name: fmt.Sprintf("rank %q", labels),
		eval: func(a []value) value {
			if i := slices.Index(labels, a[0].str); i >= 0 {
				return whole(int64(i))
			}
			return value{}
		},
	}, wholeType, t)
}

// quantified makes x op ANY (list) and x op ALL (list).
func (r *resolver) quantified(n *sqlparse.Node) *term {
	x := r.term(n.Args[0])
	var items []*term
	if written := n.Args[1]; written.Op == sqlparse.Array {
		items = r.terms(written.Args, r.term)
	} else if list := r.adopt(r.term(written), arrayOf(x.typ)); list.op == opConstant && list.value.parts != nil && list.typ.class == arrays {
		for _, item := range list.value.parts.items {
			items = append(items, r.constant(item, *list.typ.element))
		}
	} else {
		if n.Schema == "" && n.Op == sqlparse.Any && n.Text == "=" {
			return r.member(x, list)
		} else if n.Schema == "" && n.Op == sqlparse.All && n.Text == "<>" {
			return r.not(r.member(x, list))
		}
		about := fmt.Sprintf("%s %s of an array", n.Text, n.Op)
		return r.call(&function{
			name: n.Schema + about + signatures([]*term{x, list}), about: about, foreign: n.Schema != "", lax: true, nullable: true,
		}, boolType, x, list)
	}
	tests := make([]*term, len(items))
	for i, item := range items {
		tests[i] = r.adopt(r.operator(n, x, item), boolType)
	}
	if n.Op == sqlparse.All {
		return r.and(tests...)
	}
	return r.or(tests...)
}
