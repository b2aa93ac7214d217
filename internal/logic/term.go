package logic

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// op says what a term does.
type op uint8

const (
	opColumn op = iota
	opConstant
	opAnd
	opOr
	opNot
	opIsTrue
	opIsNull
	opIn      // args[0] is in set
	opCompare // args[0] stands in order to args[1]
	opCase    // pairs of condition and result, then the ELSE
	opChecked // args[0], or an error if it is outside set
	opCall
)

// term is an expression with a type, in canonical form.
type term struct {
	op  op
	typ typ
	// id is equal for terms that give the same value wherever neither raises an
	// error, also on different sides and under different types.
	id     int
	args   []*term
	column int
	value  value
	set    set
	order  order
	fn     *function

	size     int  // the nodes that an evaluation may visit
	fallible bool // it may raise an error
	// foreign names a part whose value does not follow from the row, and vague one
	// that we may fail to evaluate.
	foreign, vague string
}

// function is what a call does. Unless its flags say otherwise, it gives NULL
// just where an argument is NULL.
type function struct {
	// name is equal only for functions that agree on equal arguments.
	name string
	// about describes a function that eval does not always decide.
	about    string
	foreign  bool
	lax      bool // it may give a value for NULL
	nullable bool // it may give NULL for values
	// eval may be nil. It gets NULL only if the function is lax.
	eval func(args []value) value
	// image returns a superset of the results for the arguments' values.
	image func(args []set) set
	// back returns a superset of the values of one argument that give the results.
	back func(arg int, args []set, results set) set
	// risks has, for each argument, the values at which an error is possible.
	risks []set
	// monotone functions never give less for a greater argument.
	monotone bool
	// rises reports whether a second argument of b never gives less than one of a.
	rises func(a, b value) bool
	// pattern is set on a test of text.
	pattern *pattern
}

func fixed(s set) func([]set) set { return func([]set) set { return s } }

// pool gives ids to the terms of one question.
type pool struct {
	ids map[string]int
	// first has the first term of each id, whose type is the one it was made with.
	first []*term
	// lemmas has, for an id, conditions that are never FALSE.
	lemmas map[int][]*term
}

// maxSize bounds a term, whose parts may be shared and so repeat.
const maxSize = 1 << 20

// finish completes a term, whose key must tell it from others with its op and
// arguments.
func (p *pool) finish(t *term, key string) *term {
	var b strings.Builder
	b.WriteByte(byte('a' + t.op))
	t.size = 1
	for _, arg := range t.args {
		b.WriteString(strconv.Itoa(arg.id))
		b.WriteByte(',')
		t.size = min(t.size+arg.size, maxSize)
		t.fallible = t.fallible || arg.fallible
		t.foreign, t.vague = cmp.Or(t.foreign, arg.foreign), cmp.Or(t.vague, arg.vague)
	}
	b.WriteByte(':')
	b.WriteString(key)
	id, ok := p.ids[b.String()]
	if !ok {
		id = len(p.first)
		p.ids[b.String()], p.first = id, append(p.first, t)
	}
	t.id = id
	return t
}

// given records conditions that follow from what a term is, and returns it.
func (p *pool) given(t *term, lemmas ...*term) *term {
	if t.op != opConstant && p.lemmas[t.id] == nil {
		p.lemmas[t.id] = lemmas
	}
	return t
}

func (p *pool) constant(v value, of typ) *term {
	key := v.key()
	if !of.ordered() {
		key += of.name
	}
	return p.finish(&term{op: opConstant, typ: of, value: v}, key)
}

func (p *pool) truth(b bool) *term { return p.constant(boolean(b), boolType) }

func (t *term) isNull() bool { return t.op == opConstant && t.value.state == null }

// as returns the same value under another type.
func (t *term) as(to typ) *term {
	clone := *t
	clone.typ = to
	return &clone
}

// fold evaluates a new term whose arguments are constants.
func (p *pool) fold(t *term, key string) *term {
	if !slices.ContainsFunc(t.args, func(arg *term) bool { return arg.op != opConstant }) {
		if v := t.eval(nil); v.state == known || v.state == null {
			return p.constant(v, t.typ)
		}
	}
	return p.finish(t, key)
}

func (p *pool) call(fn *function, result typ, args ...*term) *term {
	t := &term{op: opCall, typ: result, args: args, fn: fn, fallible: fn.risks != nil, vague: fn.about}
	if fn.foreign {
		t.foreign = fn.about
	}
	return p.fold(t, fn.name)
}

// checked returns a term that raises an error for values outside a set.
func (p *pool) checked(t *term, allowed set, to typ) *term {
	if t.op == opConstant && allowed.orNull().has(t.value) || t.op != opConstant && t.typ.domain().within(allowed.orNull()) {
		return t.as(to)
	}
	c := *t
	c.op, c.typ, c.args, c.set, c.fallible, c.size = opChecked, to, []*term{t}, allowed.orNull(), true, t.size+1
	return &c
}

func (p *pool) test(o op, args ...*term) *term {
	return p.fold(&term{op: o, typ: boolType, args: args}, "")
}

func (p *pool) not(t *term) *term {
	switch t.op {
	case opNot:
		return t.args[0]
	case opIn:
		return p.in(t.args[0], t.set.not())
	case opCompare:
		return p.relate(t.args[0], anyOrder&^t.order, t.args[1])
	default:
		return p.test(opNot, t)
	}
}

func (p *pool) and(args ...*term) *term { return p.connect(opAnd, args) }
func (p *pool) or(args ...*term) *term  { return p.connect(opOr, args) }

// connect makes AND or OR, and joins neighbours that test the same term.
func (p *pool) connect(o op, args []*term) *term {
	var flat, out []*term
	for _, arg := range args {
		if arg.op == o {
			flat = append(flat, arg.args...)
		} else if arg.op != opConstant || !arg.value.is(o == opAnd) {
			flat = append(flat, arg)
		}
	}
	for len(flat) > 0 {
		t, n := flat[0], 1
		for t.op == opIn && n < len(flat) && flat[n].op == opIn && flat[n].args[0].id == t.args[0].id &&
			(!flat[n].fallible || flat[n].args[0] == t.args[0]) {
			n++
		}
		if n > 1 {
			sets := make([]set, n)
			for i := range sets {
				sets[i] = flat[i].set
			}
			t = p.in(t.args[0], joinSets(o == opAnd, sets))
		}
		out, flat = append(out, t), flat[n:]
	}
	if len(out) == 1 {
		return out[0]
	}
	return p.test(o, out...)
}

// joinSets returns the intersection or union. It uses up its argument.
func joinSets(all bool, sets []set) set {
	if !all {
		return union(sets...)
	}
	for i := range sets {
		sets[i] = sets[i].not()
	}
	return union(sets...).not()
}

func (p *pool) in(t *term, s set) *term {
	var key strings.Builder
	key.WriteString(strconv.FormatBool(s.low))
	for _, c := range s.cuts {
		key.WriteString(" " + c.at.key() + strconv.FormatBool(c.after))
	}
	return p.fold(&term{op: opIn, typ: boolType, args: []*term{t}, set: s.values()}, key.String())
}

// relate compares two terms of like types by [compare].
func (p *pool) relate(a *term, o order, b *term) *term {
	if a.op == opConstant || b.op != opConstant && a.id > b.id {
		a, o, b = b, o.flip(), a
	}
	if b.op == opConstant && b.value.state == known && a.typ.ordered() {
		return p.in(a, comparing(o, b.value))
	}
	t := &term{op: opCompare, typ: boolType, args: []*term{a, b}, order: o}
	if !a.typ.ordered() {
		t.vague = "a comparison of " + cmp.Or(a.typ.name, b.typ.name, "values of an unknown type")
	}
	return p.fold(t, strconv.Itoa(int(o)))
}

// choose makes a CASE.
func (p *pool) choose(result typ, args ...*term) *term {
	return p.fold(&term{op: opCase, typ: result, args: args}, "")
}

// walk visits a term and its parts, each once.
func (t *term) walk(seen map[*term]bool, visit func(*term)) {
	if seen[t] {
		return
	}
	seen[t] = true
	visit(t)
	for _, arg := range t.args {
		arg.walk(seen, visit)
	}
}

// columns returns the positions of the columns that the term reads, in order.
func (t *term) columns() []int {
	var found []int
	t.walk(map[*term]bool{}, func(part *term) {
		if part.op == opColumn {
			found = append(found, part.column)
		}
	})
	slices.Sort(found)
	return slices.Compact(found)
}

// conjuncts returns the conditions that must each be met for the term to be.
func (t *term) conjuncts() []*term {
	if t.op == opAnd {
		return t.args
	}
	return []*term{t}
}
