package logic

// timeArithmetic adds and subtracts dates, times and intervals, or returns nil.
func (r *resolver) timeArithmetic(a *term, operator string, b *term) *term {
	x, y := &a.typ, &b.typ
	result := x.plain()
	switch {
	case x.class == dates && y.class == integers:
		return r.withinCalendar(r.calculate(a, operator, r.calculate(b, "*", r.constant(day, countType), wholeType), countType), result)
	case x.class == y.class && operator == "-" && (x.dated() || x.class == clocks):
		return r.elapsed(a, b)
	case !x.dated() || y.class != intervals:
		return nil
	case x.class == dates:
		result = r.builtin("timestamp")
	}
	by := b.value.parts
	if b.op == opConstant && by != nil && by.months == 0 && (by.days == 0 || r.local(a)) {
		return r.withinCalendar(r.calculate(a, operator, r.constant(number(b.value.num), countType), countType), result)
	}
	sign := digits(operator + "1")
	fn := &function{name: "interval " + operator + result.name, about: "adding an interval to a time"}
	if r.local(a) {
		fn.eval = func(v []value) value { return shift(v[0], v[1], sign) }
	}
	fn.rises = func(p, q value) bool { return outlasts(q, p, sign) }
	t := r.call(fn, result, a, b)
	if b.op == opConstant && outlasts(b.value, value{state: known, num: zero.num, parts: &parts{}}, 1) && b.value.sign() > 0 {
		moved := orderOf(int(sign))
		return r.given(t, r.relate(t, moved|equal, a), r.or(r.relate(t, moved, a), r.in(a, infinities)))
	}
	return t
}

// outlasts reports whether no part of an interval, times sign, is less than another's.
func outlasts(a, b value, sign int64) bool {
	if a.parts == nil || b.parts == nil {
		return false
	}
	months, days := a.parts.months-b.parts.months, a.parts.days-b.parts.days
	clock := subtract(subtract(a, b), whole((months*30+days)*microsPerDay))
	return months*sign >= 0 && days*sign >= 0 && int64(clock.sign())*sign >= 0
}

// withinCalendar leaves a sum undecided where it may be past PostgreSQL's dates.
func (r *resolver) withinCalendar(t *term, result typ) *term {
	t = t.as(result)
	if t.op == opCall {
		fn, sum := *t.fn, t.fn.eval
		fn.eval = func(v []value) value { return inOurYears(sum(v)) }
		t.fn = &fn
	}
	return t
}

// elapsed subtracts two dates or times. Infinite ones are an error, but for
// timestamps from PostgreSQL 17 on, where only their difference must be defined.
func (r *resolver) elapsed(a, b *term) *term {
	absent := r.or(r.test(opIsNull, a), r.test(opIsNull, b))
	if a.typ.class == dates || r.snapshot.Server.Major() < 17 {
		a, b = r.checked(a, finites, a.typ), r.checked(b, finites, b.typ)
	}
	difference, result := r.checked(r.calculate(a, "-", b, countType), points(nan).not(), countType), r.builtin("interval")
	if a.typ.class == dates {
		difference, result = r.calculate(difference, "*", r.constant(quotient(one, day), numericType), countType), int4Type
	}
	return r.choose(countType, absent, r.constant(nullValue, countType), difference).as(result)
}
