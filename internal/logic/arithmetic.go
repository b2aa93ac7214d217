package logic

import (
	"fmt"
	"math"
	"math/big"
)

// exactly applies an operation to rationals, or to floats where one is not finite.
func exactly(a, b value, exact func(z, x, y *big.Rat) *big.Rat, special func(x, y float64) float64) value {
	if a.num != nil && b.num != nil {
		return number(exact(new(big.Rat), a.num, b.num))
	}
	stand := func(v value) float64 {
		if v.num != nil {
			return float64(v.sign())
		}
		return v.float(64)
	}
	return fromFloat(special(stand(a), stand(b)))
}

func add(a, b value) value {
	return exactly(a, b, (*big.Rat).Add, func(x, y float64) float64 { return x + y })
}

func subtract(a, b value) value {
	return exactly(a, b, (*big.Rat).Sub, func(x, y float64) float64 { return x - y })
}

func multiply(a, b value) value {
	return exactly(a, b, (*big.Rat).Mul, func(x, y float64) float64 { return x * y })
}

func negate(v value) value { return subtract(zero, v) }

func quotient(a, b value) value {
	if b.sign() == 0 && a.rank != notANumber {
		return raisedValue
	}
	return exactly(a, b, (*big.Rat).Quo, func(x, y float64) float64 { return x / y })
}

func remainder(a, b value) value {
	if a.num == nil || b.num == nil {
		return value{}
	} else if b.sign() == 0 {
		return raisedValue
	}
	return subtract(a, multiply(b, roundTo(quotient(a, b), one.num, towardZero)))
}

var operations = map[string]func(a, b value) value{"+": add, "-": subtract, "*": multiply, "/": quotient}

// arithmetic makes an operator on numbers or times, or returns nil.
func (r *resolver) arithmetic(a *term, operator string, b *term) *term {
	x, y := &a.typ, &b.typ
	switch {
	case x.class == integers && y.class == integers:
		result := *x
		if y.bits == 0 || x.bits > 0 && y.bits > x.bits {
			result = *y
		}
		if t := r.calculate(a, operator, b, wholeType); t != nil && (operator == "%" || result.bits == 0) {
			return t.as(result)
		} else if t != nil {
			return r.checked(t, result.domain(), result)
		}
	case x.exact() && y.exact():
		return r.calculate(a, operator, b, numericType)
	case x.class == floats && y.class == floats:
		if y.bits > x.bits {
			x = y
		}
		return r.floating(a, operator, b, *x)
	case operator == "+" && (y.dated() && !x.dated()):
		return r.timeArithmetic(b, operator, a)
	case operator == "+" || operator == "-":
		return r.timeArithmetic(a, operator, b)
	}
	return nil
}

// calculate makes an operator on numbers that have no bounds.
func (r *resolver) calculate(a *term, operator string, b *term, result typ) *term {
	if (operator == "+" || operator == "*") && (a.op == opConstant || b.op != opConstant && a.id > b.id) {
		a, b = b, a
	}
	exact := operations[operator]
	fn := &function{
		name:  operator,
		eval:  func(v []value) value { return exact(v[0], v[1]) },
		image: func(s []set) set { return combine(s[0], operator, s[1]) },
	}
	switch operator {
	case "+", "-", "*":
		fn.back = func(i int, s []set, results set) set { return solveFor(i, operator, s[1-i], results) }
		fn.rises = map[string]func(x, y value) bool{
			"+": func(x, y value) bool { return x.num != nil && y.num != nil && compare(x, y) <= 0 },
			"-": func(x, y value) bool { return x.num != nil && y.num != nil && compare(x, y) >= 0 },
		}[operator]
	case "/":
		divides(fn, result.class == integers)
	case "%":
		fn.eval = func(v []value) value { return remainder(v[0], v[1]) }
		fn.image, fn.back, fn.risks = remainders, dividends, []set{{}, points(zero)}
	case "&":
		fn.image, fn.eval = nil, func(v []value) value {
			return number(new(big.Rat).SetInt(new(big.Int).And(v[0].num.Num(), v[1].num.Num())))
		}
		if result.class != integers {
			return nil
		}
	default:
		return nil
	}
	return r.call(fn, result, a, b)
}

// divides completes a division. That of numerics keeps 16 digits or more.
func divides(fn *function, integer bool) {
	fn.risks = []set{{}, points(zero)}
	if integer {
		cutOff := func(v value) value { return roundTo(v, one.num, towardZero) }
		fn.name = "div"
		fn.eval = func(v []value) value { return cutOff(quotient(v[0], v[1])) }
		fn.image = func(s []set) set { return mapEnds(combine(s[0], "/", s[1]), cutOff, cutOff) }
		return
	}
	short := func(v value) bool {
		if v.num == nil {
			return true
		}
		places, terminates := v.num.FloatPrec()
		return terminates && places < 100 && multiply(v, number(powerOfTen(places))).num.Num().BitLen() < 40
	}
	widen := func(toward int64) func(value) value {
		return func(v value) value {
			if short(v) {
				return v
			}
			return multiply(v, number(big.NewRat(1e12+toward*int64(v.sign()), 1e12)))
		}
	}
	fn.eval = func(v []value) value {
		if q := quotient(v[0], v[1]); short(q) {
			return q
		}
		return value{}
	}
	fn.image = func(s []set) set { return mapEnds(combine(s[0], "/", s[1]), widen(-1), widen(1)) }
}

// floating makes an operator on floats. Underflow is left undecided.
func (r *resolver) floating(a *term, operator string, b *term, result typ) *term {
	exact := operations[operator]
	if exact == nil {
		return nil
	}
	nearest := func(v value) value { return fromFloat(v.float(result.bits)) }
	limit := math.Pow(2, map[int]float64{32: 63, 64: 511}[result.bits])
	huge := finites.and(between(fromFloat(-limit), fromFloat(limit)).not())
	risks := []set{huge, huge}
	if operator == "/" {
		risks[1] = between(fromFloat(-1/limit), fromFloat(1/limit))
	}
	return r.call(&function{
		name: fmt.Sprint("float", result.bits, operator), risks: risks,
		image: func(s []set) set { return mapEnds(combine(s[0], operator, s[1]), nearest, nearest) },
		eval: func(v []value) value {
			x := exact(v[0], v[1])
			if x.num == nil {
				return x
			} else if f := nearest(x); f.num == nil {
				return raisedValue
			} else if f.sign() == x.sign() {
				return f
			}
			return value{}
		},
	}, result, a, b)
}

func (r *resolver) abs(t *term) *term {
	if !t.typ.exact() && t.typ.class != floats {
		return nil
	}
	flip := func(s set) set { return combine(points(zero), "-", s) }
	unbounded := t.typ
	if t.typ.class == integers {
		unbounded = wholeType
	}
	result := r.call(&function{
		name:  "abs",
		eval:  func(v []value) value { return multiply(v[0], whole(int64(v[0].sign()))) },
		image: func(s []set) set { return s[0].or(flip(s[0])).and(comparing(equal|greater, zero)) },
		back:  func(_ int, _ []set, results set) set { return results.or(flip(results)) },
	}, unbounded, t)
	return r.checked(r.given(result, r.relate(result, equal|greater, t)), t.typ.domain(), t.typ)
}
