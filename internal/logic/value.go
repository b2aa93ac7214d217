package logic

import (
	"cmp"
	"math"
	"math/big"
	"strings"
)

// state says whether an evaluation gave a value.
type state uint8

const (
	undecided state = iota
	known
	null
	raised // evaluating it is an error
)

// The ranks of a number. PostgreSQL sorts NaN above all, and equal to itself.
const (
	minusInfinity int8 = iota - 1
	finite
	plusInfinity
	notANumber
)

// value is a result of evaluation. Booleans are the numbers 0 and 1; dates,
// times and intervals are microseconds; char(n) is without its padding.
type value struct {
	state state
	rank  int8
	num   *big.Rat // never changed; nil for text and where rank is not finite
	str   string
	parts *parts
}

// parts is the inside of an array or an interval.
type parts struct {
	items        []value
	months, days int64
}

var (
	nullValue   = value{state: null}
	raisedValue = value{state: raised}
	zero, one   = whole(0), whole(1)
	lowest      = value{state: known, rank: minusInfinity}
	highest     = value{state: known, rank: plusInfinity}
	nan         = value{state: known, rank: notANumber}
)

func number(r *big.Rat) value { return value{state: known, num: r} }
func whole(n int64) value     { return number(new(big.Rat).SetInt64(n)) }
func str(s string) value      { return value{state: known, str: s} }

func boolean(b bool) value {
	if b {
		return one
	}
	return zero
}

func fromFloat(f float64) value {
	switch {
	case math.IsNaN(f):
		return nan
	case math.IsInf(f, 1):
		return highest
	case math.IsInf(f, -1):
		return lowest
	}
	return number(new(big.Rat).SetFloat64(f))
}

// float returns the nearest float of that many bits.
func (v value) float(bits int) float64 {
	switch {
	case v.rank == notANumber:
		return math.NaN()
	case v.rank != finite:
		return math.Inf(int(v.rank))
	case bits == 32:
		f, _ := v.num.Float32()
		return float64(f)
	}
	f, _ := v.num.Float64()
	return f
}

func (v value) is(b bool) bool { return v.state == known && v.num != nil && (v.num.Sign() != 0) == b }

func (v value) sign() int {
	if v.num == nil {
		return cmp.Compare(v.rank, finite)
	}
	return v.num.Sign()
}

// small returns a whole number that fits 64 bits.
func (v value) small() (int64, bool) {
	if v.num == nil || !v.num.IsInt() || !v.num.Num().IsInt64() {
		return 0, false
	}
	return v.num.Num().Int64(), true
}

// compare orders numbers by size and text by its bytes.
func compare(a, b value) int {
	switch {
	case a.rank != b.rank:
		return cmp.Compare(a.rank, b.rank)
	case a.num == nil || b.num == nil:
		return strings.Compare(a.str, b.str)
	case a.num.IsInt() && b.num.IsInt():
		return a.num.Num().Cmp(b.num.Num())
	}
	return a.num.Cmp(b.num)
}

// order is a set of the outcomes of a comparison.
type order uint8

const (
	less order = 1 << iota
	equal
	greater
	anyOrder = less | equal | greater
)

func orderOf(comparison int) order { return less << (comparison + 1) }

// flip returns the order with its operands swapped.
func (o order) flip() order { return o&equal | o&less<<2 | o&greater>>2 }

// rounding is a direction in which to round.
type rounding uint8

const (
	down rounding = iota
	up
	towardZero
	halfAway
)

// roundTo rounds to a multiple of step.
func roundTo(v value, step *big.Rat, how rounding) value {
	if v.num == nil || v.num.IsInt() && step == one.num {
		return v
	}
	q := new(big.Rat).Quo(v.num, step)
	if q.IsInt() {
		return v
	}
	n, rest := new(big.Int).DivMod(q.Num(), q.Denom(), new(big.Int))
	half := rest.Lsh(rest, 1).Cmp(q.Denom())
	if how == up || how == towardZero && q.Sign() < 0 || how == halfAway && (half > 0 || half == 0 && q.Sign() > 0) {
		n.Add(n, big.NewInt(1))
	}
	return number(q.Mul(q.SetInt(n), step))
}

func powerOfTen(n int) *big.Rat {
	if n == 0 {
		return one.num
	}
	r := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(n, -n))), nil))
	if n < 0 {
		r.Inv(r)
	}
	return r
}
