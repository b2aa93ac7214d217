package logic

// This file has interval arithmetic: what an operation can give on sets of
// numbers. Each result is a superset of the truth.

var anyNumber = finites.or(specials)

// piece is a stretch of finite numbers of one sign, or one special value.
type piece struct {
	from, to cut
	// sample has the piece's sign, or is its special value.
	sample value
}

var signs = []piece{
	{cut{lowest, true}, cut{zero, false}, whole(-1)},
	{cut{zero, false}, cut{zero, true}, zero},
	{cut{zero, true}, cut{highest, false}, one},
	{cut{lowest, false}, cut{lowest, true}, lowest},
	{cut{highest, false}, cut{highest, true}, highest},
	{cut{nan, false}, cut{nan, true}, nan},
}

func pieces(s set) []piece {
	var out []piece
	for _, p := range signs {
		if stretch := span(p.from, p.to); s.meets(stretch) {
			p.from, p.to = s.and(stretch).ends()
			out = append(out, p)
		}
	}
	return out
}

// corner is an end of a piece.
type corner struct {
	at   value
	open bool
}

func (p piece) corners() [2]corner {
	return [2]corner{{p.from.at, p.from.after}, {p.to.at, !p.to.after}}
}

// combine returns the exact results of + - * or /.
func combine(a set, operator string, b set) set {
	var parts []set
	for _, y := range pieces(b) {
		if operator == "/" && y.sample.sign() == 0 {
			return anyNumber
		}
		for _, x := range pieces(a) {
			if x.sample.rank != finite || y.sample.rank != finite || operator != "+" && operator != "-" && x.sample.sign()*y.sample.sign() == 0 {
				parts = append(parts, points(operations[operator](x.sample, y.sample)))
			} else {
				parts = append(parts, combinePieces(x, operator, y))
			}
		}
	}
	return union(parts...)
}

// combinePieces relies on the operation being monotone within finite pieces.
func combinePieces(x piece, operator string, y piece) set {
	from, to := cut{highest, false}, cut{lowest, true}
	for _, p := range x.corners() {
		for _, q := range y.corners() {
			v := operations[operator](p.at, q.at)
			if operator == "/" && q.at.sign() == 0 {
				v = multiply(p.at, multiply(y.sample, highest))
			}
			if v.rank == notANumber {
				continue // the other corners reach as far
			}
			open := p.open || q.open
			if c := (cut{v, open}); c.compare(from) < 0 {
				from = c
			}
			if c := (cut{v, !open}); c.compare(to) > 0 {
				to = c
			}
		}
	}
	return span(from, to)
}

// solveFor returns the values of one operand of + - or * that can give the results.
func solveFor(i int, operator string, other, results set) set {
	if other.meets(specials) && results.meets(specials) {
		return anyValue
	}
	other, results = other.and(finites), results.and(finites)
	var s set
	switch {
	case operator == "+":
		s = combine(results, "-", other)
	case operator == "*":
		s = combine(results, "/", other)
	case i == 0:
		s = combine(results, "+", other)
	default:
		s = combine(other, "-", results)
	}
	return s.or(specials)
}

// mapEnds applies a rising function to a set, with one version of it for lower
// ends and one for upper. Where it is undecided the result has no end.
func mapEnds(s set, lower, upper func(value) value) set {
	var parts []set
	for _, p := range pieces(s) {
		from, to := cut{lowest, false}, cut{nan, true}
		if v := lower(p.from.at); v.state == known {
			from = cut{v, p.from.after && v.rank != finite && p.from.at.rank != finite}
		}
		if v := upper(p.to.at); v.state == known {
			to = cut{v, p.to.after || v.rank == finite || p.to.at.rank == finite}
		}
		parts = append(parts, span(from, to))
	}
	return union(parts...)
}

// monotone makes a function of one number that never falls.
func monotone(name string, f func(value) value) *function {
	return &function{
		name: name, monotone: true,
		eval:  func(a []value) value { return f(a[0]) },
		image: func(s []set) set { return mapEnds(s[0], f, f) },
	}
}

// remainders is the image of %, which has the sign of the dividend.
func remainders(s []set) set {
	if s[1].has(zero) || s[1].meets(specials) || !s[1].bounded() {
		return anyNumber
	}
	from, to := s[1].ends()
	limit := to.at
	if compare(negate(from.at), limit) > 0 {
		limit = negate(from.at)
	}
	out := points(zero)
	if s[0].meets(comparing(less, zero)) {
		out = out.or(span(cut{negate(limit), true}, cut{zero, true}))
	}
	if s[0].meets(comparing(greater, zero)) {
		out = out.or(span(cut{zero, false}, cut{limit, false}))
	}
	if s[0].meets(specials) {
		out = out.or(points(nan))
	}
	return out
}

// dividends returns the sign that a remainder asks of its dividend.
func dividends(i int, s []set, results set) set {
	switch {
	case i == 1 || s[1].has(zero) || results.has(nan):
	case results.within(comparing(greater, zero)):
		return comparing(greater, zero)
	case results.within(comparing(less, zero)):
		return comparing(less, zero)
	}
	return anyValue
}
