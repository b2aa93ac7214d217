package logic

import "slices"

// array makes ARRAY[…].
func (r *resolver) array(items []*term) *term {
	if len(items) == 0 {
		return r.constant(str("{}"), typ{})
	}
	element := r.unify(items)
	result := arrayOf(element)
	fn := &function{name: "array of " + element.signature(), lax: true, eval: result.array}
	if element.class == arrays {
		fn.eval, fn.about, result = nil, "an array of several dimensions", element
	}
	return r.call(fn, result, items...)
}

// comparable reports whether an array's items are equal just where [compare] says so.
func (t *typ) comparable() bool {
	return t.class == arrays && t.element.ordered() && !t.element.collation.loose
}

func (v value) items() []value {
	if v.parts == nil {
		return nil
	}
	return v.parts.items
}

func contains(array, item value) bool {
	return item.state == known && slices.ContainsFunc(array.items(), func(v value) bool { return v.state == known && compare(v, item) == 0 })
}

func containsAll(array, items value) bool {
	return !slices.ContainsFunc(items.items(), func(item value) bool { return !contains(array, item) })
}

func hasNull(array value) bool {
	return slices.ContainsFunc(array.items(), func(v value) bool { return v.state == null })
}

// member makes x = ANY (list), for a list that is not written out.
func (r *resolver) member(x, list *term) *term {
	fn := &function{name: "member" + signatures([]*term{x, list}), about: "= ANY of an array", lax: true, nullable: true}
	if list.typ.comparable() && x.typ.class == list.typ.element.class {
		fn.name, fn.about, fn.eval = "member", "", func(a []value) value {
			switch {
			case contains(a[1], a[0]):
				return one
			case a[1].state == null || hasNull(a[1]) || a[0].state == null && len(a[1].items()) > 0:
				return nullValue
			}
			return zero
		}
	}
	return r.call(fn, boolType, x, list)
}

// arrayOperator makes the tests of containment and overlap, or returns nil.
func (r *resolver) arrayOperator(a *term, operator string, b *term) *term {
	if !a.typ.comparable() || !b.typ.comparable() {
		return nil
	}
	if flipped, ok := map[string]string{"<@": "@>", "@>": "<@", "&&": "&&"}[operator]; !ok {
		return nil
	} else if a.op == opConstant || b.op != opConstant && operator == "@>" {
		a, operator, b = b, flipped, a
	}
	fn := &function{name: "array " + operator, rises: func(x, y value) bool { return containsAll(y, x) }}
	switch operator {
	case "<@":
		fn.eval = func(v []value) value { return boolean(containsAll(v[1], v[0])) }
	case "@>":
		fn.eval, fn.rises = func(v []value) value { return boolean(containsAll(v[0], v[1])) }, containsAll
	default:
		fn.eval = func(v []value) value {
			return boolean(slices.ContainsFunc(v[0].items(), func(item value) bool { return contains(v[1], item) }))
		}
	}
	return r.call(fn, boolType, a, b)
}

// arrayFunction makes the functions that measure an array, or returns nil. Only
// arrays of one dimension that start at 1 are ever evaluated.
func (r *resolver) arrayFunction(name string, args []*term) *term {
	a := args[0]
	if a.typ.class != arrays {
		return nil
	}
	count := func(v []value) value { return whole(int64(len(v[0].items()))) }
	size := r.call(&function{name: "cardinality", image: fixed(naturals), eval: count}, int4Type, a)
	filled := r.in(size, comparing(greater, zero))
	r.given(size, r.iff(filled, r.relate(a, less|greater, r.constant(a.typ.array(nil), a.typ))))
	unlessEmpty := func(t *term) *term { return r.choose(int4Type, filled, t, r.constant(nullValue, int4Type)) }
	switch dimension, _ := constantInt(args[len(args)-1]); {
	case name == "cardinality":
		return size
	case name == "array_length" && dimension == 1:
		length := r.call(&function{name: "array_length", image: fixed(naturals), eval: count}, int4Type, a)
		return unlessEmpty(r.given(length, r.relate(length, less|equal, size), r.iff(filled, r.in(length, comparing(greater, zero)))))
	case name == "array_ndims":
		return unlessEmpty(r.call(&function{name: name, image: fixed(between(one, whole(6))), eval: func([]value) value { return one }}, int4Type, a))
	case name == "array_position" && len(args) == 2 && args[1].isNull():
		return r.call(&function{name: "position of null", nullable: true, eval: func(v []value) value {
			if i := slices.IndexFunc(v[0].items(), func(item value) bool { return item.state == null }); i >= 0 {
				return whole(int64(i + 1))
			}
			return nullValue
		}}, int4Type, a)
	}
	return nil
}
