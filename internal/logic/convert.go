package logic

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// conversion says how a value comes to another type.
type conversion uint8

const (
	explicitly   conversion = iota // by a cast
	byAssignment                   // as a default or formula is stored
	fromStream                     // by the output and input functions
)

// convert returns a term's value under another type. It keeps the term's id
// where the value stays the same.
func (r *resolver) convert(t *term, to typ, how conversion) *term {
	switch {
	case to.class == untyped:
		return t
	case t.isNull():
		return t.as(to)
	case t.typ.class == untyped && t.op == opConstant:
		t = r.literal(t.value.str, to)
	}
	var out *term
	switch from := &t.typ; {
	case to.class == texts && from.class != untyped:
		out = r.toText(t, to, how)
	case (from.exact() || from.class == floats) && (to.exact() || to.class == floats):
		out = r.toNumber(t, to, how)
	case from.dated() && to.dated(), from.class == clocks && to.class == clocks:
		out = r.toTime(t, to)
	case from.class == booleans && to.class == integers && how != fromStream:
		out = r.choose(to, t, r.constant(one, to), r.not(t), r.constant(zero, to), r.constant(nullValue, to))
	case from.class == arrays && to.class == arrays:
		if a, b := from.element, to.element; a.class == texts && b.class == texts && !a.padded && !b.padded && (b.length == 0 || how == fromStream) ||
			a.class == integers && b.class == integers && a.bits <= b.bits || a.signature() == b.signature() && a.scale == b.scale && a.length == b.length {
			out = t.as(to)
		}
	case from.name == to.name, from.class == intervals && to.name == "interval":
		out = t.as(to)
	}
	if out == nil {
		out = r.otherCast(t, to, how)
	}
	if how == byAssignment && t.foreign != "" && out.op == opChecked {
		return out.args[0].as(to) // such as a sequence, whose end is no matter of a constraint
	}
	return out
}

// otherCast converts a value that we follow at most through its text.
func (r *resolver) otherCast(t *term, to typ, how conversion) *term {
	fn := &function{
		name:  fmt.Sprint("cast ", t.typ.signature(), " ", to.signature(), to.precision, to.scale, to.length, how == fromStream),
		about: "a conversion to " + to.name, nullable: t.typ.class == jsons && how != fromStream,
	}
	if t.typ.dated() || to.dated() {
		fn.name += r.snapshot.Server.TimeZone
	}
	if t.typ.class == texts && how != fromStream {
		fn.risks = []set{anyValue}
	}
	if from := t.typ; (from.class == texts || how == fromStream && from.class == jsons) && (to.ordered() || to.class == jsons) && !to.scaled {
		domain := to.domain()
		fn.eval = func(a []value) value {
			if v := to.parse(a[0].str); v.state == known && domain.has(v) {
				return v
			} else if how != fromStream && to.exact() && slices.Contains([]string{"", "a", "A"}, a[0].str) {
				return raisedValue
			}
			return value{}
		}
	}
	return r.call(fn, to, t)
}

func (r *resolver) toNumber(t *term, to typ, how conversion) *term {
	from := t.typ
	switch {
	case to.class == floats:
		return r.toFloat(t, to, how)
	case from.class == floats && to.class == integers && how != fromStream:
		t = r.call(monotone("rint", func(v value) value { return fromFloat(math.RoundToEven(v.float(64))) }), numericType, t)
	case from.class == floats:
		digits := map[int]int{32: 6, 64: 15}[from.bits]
		if how == fromStream {
			digits = -1
		}
		t = r.call(monotone(fmt.Sprint("digits ", from.bits, digits), func(v value) value {
			if v.rank != finite {
				return v
			}
			return numericType.parse(strconv.FormatFloat(v.float(from.bits), 'g', digits, from.bits))
		}), numericType, t)
	}
	if to.scaled || to.class == integers && how != fromStream {
		t = r.round(t, to.scale, halfAway)
	}
	return r.checked(t, to.domain(), keepType(t, to, how))
}

// keepType leaves a streamed value's type for [resolver.column] to change.
func keepType(t *term, to typ, how conversion) typ {
	if how == fromStream {
		return t.typ
	}
	return to
}

func (r *resolver) toFloat(t *term, to typ, how conversion) *term {
	from := t.typ
	if from.class == floats && (from.bits == to.bits || from.bits < to.bits && how != fromStream) ||
		from.class == integers && from.bits > 0 && from.bits < to.bits {
		return t.as(to)
	}
	viaText := from.class == floats && how == fromStream
	fn := monotone(fmt.Sprint("float ", to.bits, viaText), func(v value) value {
		if viaText && v.rank == finite {
			v = numericType.parse(from.format(v))
		}
		if v.state != known || v.rank != finite {
			return v
		}
		return fromFloat(v.float(to.bits))
	})
	nearest := fn.eval
	fn.eval = func(a []value) value {
		f := nearest(a)
		if f.rank != a[0].rank && how != fromStream {
			return raisedValue
		} else if f.rank != a[0].rank || f.sign() != a[0].sign() {
			return value{}
		}
		return f
	}
	if tooLarge := to.domain().not(); how != fromStream && from.domain().meets(tooLarge) && from.class != integers {
		fn.risks = []set{tooLarge}
	}
	return r.call(fn, to, t)
}

// round rounds a number to a count of decimal places.
func (r *resolver) round(t *term, scale int, how rounding) *term {
	if t.typ.class == integers && scale >= 0 || t.typ.scaled && t.typ.scale <= scale {
		return t
	}
	step := powerOfTen(-scale)
	return r.call(monotone(fmt.Sprint("round ", scale, how), func(v value) value { return roundTo(v, step, how) }),
		typ{class: decimals, name: "numeric", scaled: true, scale: scale}, t)
}

func (r *resolver) toTime(t *term, to typ) *term {
	from := t.typ
	if (from.class == instants) != (to.class == instants) && (!r.utc() || !r.q.publisher.utc()) {
		return nil
	}
	step := to.step()
	switch {
	case from.step().Cmp(step) >= 0:
		return t.as(to)
	case to.class == dates:
		return r.call(monotone("date", func(v value) value { return roundTo(v, step, down) }), to, t)
	}
	epoch := zero // halves are rounded away from it
	if to.dated() {
		epoch = moment(civil(2000, 1, 1))
	}
	return r.call(monotone("round time "+step.String(), func(v value) value {
		return add(roundTo(subtract(v, epoch), step, halfAway), epoch)
	}), to, t)
}

func (r *resolver) toText(t *term, to typ, how conversion) *term {
	from := t.typ
	if how == explicitly && from.class == texts && from.collation.strength > 0 && !to.enum && !to.collation.loose && from.name != "" && builtinTypes[from.name].class == texts {
		to.collation = from.collation
	}
	switch {
	case from.class == booleans:
		yes, no := "true", "false"
		if how == fromStream {
			yes, no = "t", "f"
		}
		t = r.choose(r.text, t, r.constant(str(yes), r.text), r.not(t), r.constant(str(no), r.text), r.constant(nullValue, r.text))
	case from.class == integers, from.class == decimals && from.scaled, from.class == dates, from.class == timestamps, from.class == uuids:
		t = r.call(&function{name: "text of " + from.signature(), eval: func(a []value) value { return str(from.format(a[0])) }}, r.text, t)
	case from.class != texts:
		return nil
	case from.padded && !to.padded && how == fromStream:
		t = r.pad(t)
	}
	if to.length > 0 && how != fromStream && (t.typ.length == 0 || t.typ.length > to.length) {
		cutOff := r.left(t, to.length)
		if how == byAssignment && t.foreign == "" { // only spaces may be cut off
			fits := r.checked(r.length(r.trim(t, "rtrim", " ")), between(zero, whole(int64(to.length))), int4Type)
			cutOff = r.choose(r.text, r.test(opIsNull, fits), t, cutOff)
		}
		t = cutOff
	}
	if to.padded && !t.typ.padded && (!t.typ.enum || slices.ContainsFunc(t.typ.labels, func(label string) bool { return !to.fits(label) })) {
		t = r.trim(t, "rtrim", " ")
	}
	if to.enum && t.op != opConstant {
		return r.checked(t, to.domain(), keepType(t, to, how))
	}
	return t.as(keepType(t, to, how))
}
